#include "nndyno/report/view.h"

#include <algorithm>

#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/devices.h"

namespace nndyno {
namespace {

struct View {
  Page (*page)(const Document&);
  Table (*table)(const Document&);
  Page (*answer)(const Document&) = nullptr;
};

const std::map<std::string, View>& all_views() {
  static const std::map<std::string, View> views{
      {"accelerators", {accelerators_page, accelerators_table}},
      {"bench", {bench_page, bench_table, bench_answer}},
      {"compare", {compare_page, compare_table, compare_answer}},
      {"devices", {devices_page, devices_table, devices_answer}},
      {"diff", {diff_page, diff_table, diff_answer}},
      {"dump", {dump_page, dump_table}},
      {"eval", {eval_page, eval_table, eval_answer}},
      {"generate", {generate_page, generate_table, generate_answer}},
      {"inspect", {inspect_page, inspect_table}},
      {"profile", {profile_page, profile_table, profile_answer}},
      {"runtimes", {runtimes_page, runtimes_table}},
      {"score", {eval_page, eval_table, eval_answer}},
      {"stress", {stress_page, stress_table, stress_answer}},
      {"suite", {suite_page, suite_table, suite_answer}},
      {"support", {support_page, support_table, support_answer}},
      {"tune", {tune_page, tune_table, tune_answer}},
  };
  return views;
}

const View& view_of(const Document& document) {
  if (!can_show(document.command)) throw bad_input("this nndyno cannot show the result of '" + document.command + "'");
  return all_views().at(document.command);
}

bool shown_by_device(const Document& document) {
  return document.command != "compare" && !document.results.empty() && device_names(document).size() > 1;
}

}  // namespace

bool can_show(const std::string& command) { return all_views().contains(command); }

Page page_of(const Document& document) {
  const auto page = view_of(document).page;
  Page whole = gate_page(document);
  std::ranges::move(shown_by_device(document) ? page_by_device(document, page) : page(document),
                    std::back_inserter(whole));
  return whole;
}

Table table_of(const Document& document) {
  const auto table = view_of(document).table;
  return shown_by_device(document) ? table_by_device(document, table) : table(document);
}

Page answer_of(const Document& document) {
  const View& view = view_of(document);
  const auto answer = view.answer != nullptr ? view.answer : failure_lines;
  Page page = gate_answer(document);
  if (page.empty()) page = shown_by_device(document) ? each_device_in_turn(document, answer) : answer(document);
  const std::int64_t count = document.runtimes ? std::ssize(*document.runtimes) : std::ssize(document.results);
  if (page.empty()) page.emplace_back(Line{count_text(count, "result") + ", in the tables below"});
  if (document.partial) page.emplace_back(Line{"The measurement is incomplete.", Tone::warning});
  std::int64_t warnings = std::ssize(document.warnings);
  for (const Result& result : document.results) warnings += std::ssize(result.warnings);
  if (warnings > 0) page.emplace_back(Line{"See " + count_text(warnings, "warning") + " below.", Tone::warning});
  return page;
}

}  // namespace nndyno

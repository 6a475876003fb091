#include <algorithm>

#include "nndyno/report/brief.h"
#include "nndyno/report/names.h"
#include "nndyno/report/outline.h"
#include "nndyno/report/report.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/devices.h"

namespace nndyno {
namespace {

Page nothing(const Document&) { return {}; }

struct View {
  Table (*table)(const Document&);
  Page (*details)(const Document&);
  Page (*answer)(const Document&) = failure_lines;
  Page (*summary)(const Document&) = nothing;
  Outline (*brief)(const Document&) = nullptr;  // none where the details are what was asked for
  bool splits_by_device = true;
  bool details_hold_summary = false;  // so that one of the two is enough on paper
};

const std::map<std::string, View>& all_views() {
  static const std::map<std::string, View> views{
      {"accelerators", {accelerators_table, accelerators_details}},
      {"bench", {bench_table, bench_details, bench_answer, bench_summary, bench_brief}},
      {"compare", {compare_table, compare_details, compare_answer, compare_summary, compare_brief, false}},
      {"devices", {devices_table, devices_details, devices_answer}},
      {"diff", {diff_table, diff_details, diff_answer, diff_summary, diff_brief}},
      {"dump", {dump_table, dump_details, dump_answer, nothing, dump_brief}},
      {"eval", {eval_table, eval_details, eval_answer, eval_summary, eval_brief}},
      {"generate", {generate_table, generate_details, generate_answer, generate_summary, generate_brief}},
      {"inspect", {inspect_table, inspect_details, inspect_answer}},
      {"profile", {profile_table, profile_details, profile_answer, profile_summary, profile_brief}},
      {"runtimes", {runtimes_table, runtimes_details}},
      {"score", {eval_table, eval_details, eval_answer, nothing, eval_brief}},
      {"stress", {stress_table, stress_details, stress_answer, stress_summary, stress_brief}},
      {"suite", {suite_table, suite_details, suite_answer, suite_summary, suite_brief, true, true}},
      {"support", {support_table, support_details, support_answer, support_summary, support_brief}},
      {"tune", {tune_table, tune_details, tune_answer, tune_summary, tune_brief}},
  };
  return views;
}

const View& view_of(const Document& document) {
  if (!can_show(document.command)) throw bad_input("this nndyno cannot show the result of '" + document.command + "'");
  // An encoder with its decoder is timed on samples, whichever command does it.
  const bool in_parts =
      std::ranges::any_of(document.results, [](const Result& any) { return any.model.parts.has_value(); });
  const View& view = all_views().at(document.command);
  return in_parts && view.table == generate_table ? all_views().at("bench") : view;
}

bool shown_by_device(const Document& document) {
  return view_of(document).splits_by_device && !document.results.empty() && device_names(document).size() > 1;
}

Page printed_summary(const Document& document, const Page& summary) {
  return view_of(document).details_hold_summary ? Page() : summary;
}

Outline told_once(Outline outline) {
  std::erase_if(outline.details, [&](const Block& block) {
    const auto* line = std::get_if<Line>(&block);
    return line != nullptr && line->tone != Tone::heading && std::ranges::count(outline.answer, block) > 0;
  });
  return outline;
}

Outline outline_from(const View& view, const Document& document) {
  return told_once({view.answer(document), view.summary(document), view.details(document)});
}

Outline outline_by_device(const Document& document, const View& view) {
  Outline outline{each_device_in_turn(document, view.answer), medians_by_device(document)};
  outline.details = each_device_in_turn(document, [&](const Document& part) {
    const Outline own = outline_from(view, part);
    return joined({printed_summary(part, own.summary), own.details});
  });
  add_warnings(outline.details, {.warnings = document.warnings});
  return outline;
}

// Devices get no verdict against each other, so `bench` has one table of medians, and any other command one for each.
Outline brief_by_device(const Document& document, const View& view) {
  const bool medians = asked_of(document).times_runs;
  Outline brief;
  brief.answer = each_device_in_turn(document, [&](const Document& part) {
    const Outline own = told_once(view.brief(part));
    return joined({own.answer, medians ? Page() : own.summary, own.details});
  });
  if (medians) brief.summary = medians_by_device(document);
  add_warnings(brief.details, {.warnings = document.warnings});
  return brief;
}

Outline brief_of(const Document& document, const View& view) {
  Outline brief = shown_by_device(document) ? brief_by_device(document, view) : view.brief(document);
  Page verdict = gate_answer(document);
  if (verdict.empty()) return brief;
  if (shown_by_device(document)) return {joined({verdict, brief.answer}), brief.summary, brief.details};
  if (Page changes = brief_changes(document); !changes.empty()) return {verdict, changes, brief.details};
  for (const Block& block : why_no_verdict(document) ? Page() : brief.answer) {
    if (std::ranges::count(verdict, block) == 0) verdict.push_back(block);
  }
  return {verdict, brief.summary, brief.details};
}

Outline outline_as_named(const Document& document) {
  const View& view = view_of(document);
  Outline outline = shown_by_device(document) ? outline_by_device(document, view) : outline_from(view, document);
  Page verdict = gate_answer(document);
  if (verdict.empty()) return outline;
  Page changes = gate_summary(document);
  if ((!changes.empty() || why_no_verdict(document)) && !shown_by_device(document))
    outline.answer.clear();  // the gate has told how the speeds compare
  return told_once(
      {std::move(verdict), std::move(changes), joined({outline.answer, outline.summary, outline.details})});
}

}  // namespace

bool can_show(const std::string& command) { return all_views().contains(command); }

Outline outline_of(const Document& document) {
  if (!needs_names(document)) return outline_as_named(document);
  Document shown = with_model_names(document);
  const Page legend = use_labels(shown);
  Outline outline = outline_as_named(shown);
  outline.details = joined({outline.details, legend});
  return outline;
}

Page brief_page_of(const Document& document) {
  const View& view = view_of(document);
  if (view.brief == nullptr) return page_of(document);
  Document shown = with_model_names(document);
  const std::optional<Line> run = run_line(shown);
  if (run) {
    use_short_targets(shown);  // since that line has the rest
  } else {
    use_labels(shown);
  }
  shorten_reasons(shown);
  Outline brief = brief_of(shown, view);
  drop_repeats(brief);
  return joined({brief.answer, brief.summary, run ? Page{*run} : Page(), brief.details});
}

Page page_of(const Document& document) {
  const auto [answer, summary, details] = outline_of(document);
  return joined({answer, shown_by_device(document) ? summary : printed_summary(document, summary), details});
}

Table table_of(const Document& document) {
  const auto table = view_of(document).table;
  return shown_by_device(document) ? table_by_device(document, table) : table(document);
}

Page completed_answer(const Document& document, Page answer) {
  const std::int64_t count = document.runtimes ? std::ssize(*document.runtimes) : std::ssize(document.results);
  if (answer.empty()) answer.emplace_back(Line{count_text(count, "result") + ", in the tables below"});
  if (document.partial) answer.emplace_back(Line{"The measurement is incomplete.", Tone::bad});
  return answer;
}

}  // namespace nndyno

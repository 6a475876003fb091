#include "nndyno/report/view.h"

#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

struct View {
  Page (*page)(const Document&);
  Table (*table)(const Document&);
};

const View& view_of(const Document& document) {
  static const std::map<std::string, View> views{
      {"bench", {bench_page, bench_table}},       {"suite", {suite_page, suite_table}},
      {"support", {support_page, support_table}}, {"accelerators", {accelerators_page, accelerators_table}},
      {"stress", {stress_page, stress_table}},    {"diff", {diff_page, diff_table}},
      {"dump", {dump_page, dump_table}},          {"inspect", {inspect_page, inspect_table}},
      {"profile", {profile_page, profile_table}}, {"runtimes", {runtimes_page, runtimes_table}},
      {"eval", {eval_page, eval_table}},          {"score", {eval_page, eval_table}},
  };
  const auto found = views.find(document.command);
  if (found == views.end()) throw bad_input("this nndyno cannot show the result of '" + document.command + "'");
  return found->second;
}

}  // namespace

Page page_of(const Document& document) { return view_of(document).page(document); }
Table table_of(const Document& document) { return view_of(document).table(document); }

}  // namespace nndyno

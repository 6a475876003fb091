#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

std::string cell_of(const Result& result) {
  if (!result.support)
    return result.status == Status::skipped  ? "-"
           : result.status == Status::failed ? "bad input"
                                             : std::string(name_of(result.status));
  if (result.support == Support::driver_failed) return "driver failed";
  if (result.status == Status::hung) return "hung";
  const auto& in_force = result.in_force;
  if (result.support == Support::partial && in_force->operators && in_force->delegated_operators) {
    return fmt::format("partial {}/{}", *in_force->delegated_operators, *in_force->operators);
  }
  return std::string(name_of(*result.support));
}

}  // namespace

Page support_answer(const Document& document) {
  std::map<std::string, int> counts;
  Tone tone = Tone::good;
  for (const Result& result : document.results) {
    if (result.status == Status::skipped) continue;
    ++counts[result.support == Support::partial ? "partial" : cell_of(result)];
    const bool answered = result.support == Support::partial || result.support == Support::unsupported ||
                          result.support == Support::unknown;
    if (result.support != Support::full) tone = std::max(tone, answered ? Tone::warning : Tone::bad);
  }
  std::vector<std::string> parts{fmt::format("{} fully supported", counts["full"])};
  for (const auto& [outcome, count] : counts) {
    if (outcome != "full") parts.push_back(fmt::format("{} {}", count, outcome));
  }
  return {Line{join(parts), tone}};
}

Page support_summary(const Document& document) { return {matrix_of(document, cell_of)}; }

Outline support_brief(const Document& document) {
  return {support_answer(document), support_summary(document), brief_problems(document)};
}

Page support_details(const Document& document) {
  Page page;
  add_problems(page, document);
  return page;
}

Table support_table(const Document& document) {
  Table table{{{"name"},
               {"target"},
               {"device"},
               {"status"},
               {"support"},
               {"operators", true},
               {"delegated_operators", true},
               {"left_behind"},
               {"reason"}}};
  for (const Result& result : document.results) {
    const InForce in_force = result.in_force.value_or(InForce());
    table.rows.push_back({result.name, result.test->target, result.device, std::string(name_of(result.status)),
                          std::string(result.support ? name_of(*result.support) : ""), exact_text(in_force.operators),
                          exact_text(in_force.delegated_operators), join(in_force.left_behind, " "),
                          result.reason.value_or("")});
  }
  add_origin_columns(table, document.results);
  return table;
}

Table accelerators_table(const Document& document) {
  Table table{{{"target"}, {"version"}, {"default"}, {"description"}}};
  for (const Result& result : document.results) {
    if (!result.offers) continue;
    for (const Choice& accelerator : result.offers->accelerators) {
      const bool first = &accelerator == result.offers->accelerators.data();
      table.rows.push_back(
          {result.name + ":" + accelerator.name, result.offers->version, first ? "yes" : "", accelerator.description});
    }
  }
  return table;
}

Page accelerators_details(const Document& document) {
  Table options{{{"runtime"}, {"option"}, {"description"}}};
  for (const Result& result : document.results) {
    for (const Choice& option : result.offers.value_or(RuntimeInfo()).options)
      options.rows.push_back({result.name, option.name, option.description});
  }
  Page page{accelerators_table(document), options};
  add_problems(page, document);
  return page;
}

}  // namespace nndyno

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/report/views/causes.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/report/views/views.h"
#include "nndyno/report/views/work.h"
#include "nndyno/result/in_force.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostOperators = 10;

// Older results have only means.
double cost_ns(const OperatorCost& cost) { return cost.median_ns.value_or(cost.mean_ns); }
double cost_share(const OperatorCost& cost) { return cost.median_share.value_or(cost.share); }
double whole_ns(const Profile& profile) { return profile.typical_ns.value_or(profile.mean_ns); }

// A product may bear the name of what was fused into it, or only a number.
std::string name_of_operator(const OperatorCost& cost) {
  return cost.macs > 0 && cost.node ? *cost.node : cost.name.value_or(cost.type);
}

std::vector<OperatorCost> slowest_first(std::vector<OperatorCost> costs) {
  std::ranges::stable_sort(costs, std::greater(), cost_ns);
  return costs;
}

TimeUnit unit_of(const Profile& profile) { return whole_ns(profile) < 1e6 ? TimeUnit{"µs", 1e3} : TimeUnit{"ms", 1e6}; }

Table types_table(const Profile& profile) {
  const TimeUnit unit = unit_of(profile);
  const double whole = whole_ns(profile);
  const double rest = profile.median_unaccounted_ns.value_or(profile.unaccounted_ns);
  Table types{{{"type"}, {"ran on"}, {"calls", true}, {"time", true}, {"share", true}}};
  for (const OperatorCost& cost : slowest_first(profile.types)) {
    types.rows.push_back(
        {cost.type, cost.ran_on, fmt::format("{:g}", cost.calls), unit(cost_ns(cost)), percent_text(cost_share(cost))});
  }
  types.rows.push_back({"(no operator)", "", "", unit(rest), percent_text(rest / std::max(whole, 1.0))});
  types.rows.push_back({"(whole run)", "", "", unit(whole), percent_text(1)});
  return types;
}

Table slowest_table(const Profile& profile, bool brief) {
  const TimeUnit unit = unit_of(profile);
  std::vector<OperatorCost> slowest = slowest_first(profile.operators);
  slowest.resize(std::min(slowest.size(), kMostOperators));
  Table table{.rows = std::vector<std::vector<std::string>>(slowest.size())};
  const auto add = [&](Column column, const std::function<std::string(const OperatorCost&)>& cell_of) {
    for (std::size_t i = 0; i < slowest.size(); ++i) table.rows[i].push_back(cell_of(slowest[i]));
    table.columns.push_back(std::move(column));
  };
  const auto add_rate = [&](const char* title, std::optional<double> OperatorCost::* rate) {
    if (std::ranges::any_of(slowest, [&](const OperatorCost& cost) { return (cost.*rate).has_value(); }))
      add({title, true}, [&](const OperatorCost& cost) { return cost.*rate ? figure_text(*(cost.*rate) / 1e9) : "-"; });
  };
  add({fmt::format("slowest {} of {}", slowest.size(), profile.operators.size())},
      [&](const OperatorCost& cost) { return shortened(name_of_operator(cost), brief ? 45 : 60); });
  add({"type"}, [&](const OperatorCost& cost) { return brief ? shortened(cost.type, 21) : cost.type; });
  if (!brief) add({"ran on"}, &OperatorCost::ran_on);
  add({brief ? "time, " + unit.name : "time", true}, [&](const OperatorCost& cost) { return unit(cost_ns(cost)); });
  add({"share", true}, [](const OperatorCost& cost) { return percent_text(cost_share(cost)); });
  add_rate("GMAC/s", &OperatorCost::macs_per_second);
  if (!brief) add_rate("GB/s", &OperatorCost::bytes_per_second);
  return table;
}

void add_profile(Page& page, const Result& result) {
  const Profile& profile = *result.profile;
  const bool over_several = result.samples && result.samples->used > 1;
  const TimeUnit unit = unit_of(profile);
  page.emplace_back(Line{fmt::format("{}, {} of {}, times in {}", subject_of(result),
                                     !profile.typical_ns ? "mean"
                                     : over_several      ? "mean over the samples"
                                                         : "medians",
                                     count_text(profile.runs, "run"), unit.name),
                         Tone::heading});
  page.emplace_back(types_table(profile));
  page.emplace_back(slowest_table(profile, false));
  if (result.work) page.emplace_back(work_line(*result.work, false));
  page.emplace_back(Line{fmt::format("Profiling changed a run's time by {}{}; without it a run takes {} {}.",
                                     profile.overhead >= 0 ? "+" : "", percent_text(profile.overhead),
                                     unit(profile.unprofiled_median_ns), unit.name)});
}

Table heaviest_types_table(const Document& document, const std::vector<const Result*>& profiled) {
  Table table{{label_column(document), {"a run", true}, {"mostly in"}, {"share", true}}};
  for (const Result* result : profiled) {
    auto& row = table.rows.emplace_back(
        std::vector{label_of(document, *result), duration_text(result->profile->unprofiled_median_ns)});
    if (const auto types = slowest_first(result->profile->types); !types.empty())
      row.insert(row.end(), {shortened(types[0].type, 36), percent_text(cost_share(types[0]))});
  }
  return table;
}

Line heaviest_line(const Result& result) {
  if (std::ranges::none_of(result.profile->types, [](const OperatorCost& cost) { return cost_ns(cost) > 0; }))
    return {fmt::format("The profiler could time no operator of {}", subject_of(result))};
  const OperatorCost type = slowest_first(result.profile->types).front();
  std::string text =
      fmt::format("{} takes {} of the time of {}", type.type, percent_text(cost_share(type)), subject_of(result));
  if (const auto& operators = result.profile->operators; operators.size() > 1) {
    const OperatorCost& slowest = *std::ranges::max_element(operators, {}, cost_ns);
    text += fmt::format("; the slowest operator is {}, at {}", shortened(name_of_operator(slowest)),
                        percent_text(cost_share(slowest)));
  }
  return {text};
}

// The verdict and the main cause, as one paragraph.
Line why_line(const Document& document, const Result& result) {
  Line line = verdict_line(document, result);
  if (result.explanation && !result.comparison->cannot_tell) line.text += ". " + main_cause_text(result);
  const std::string_view own = float_precision(result.in_force);
  const std::string_view other = float_precision(document.results.at(result.comparison->baseline).in_force);
  if (result.explanation && !result.comparison->cannot_tell && !own.empty() && !other.empty() && own != other)
    line.text += fmt::format(" It computes floats in {}, and the other in {}.", own, other);
  return line;
}

bool is_compared(const Document& document, const Result& result) {
  return result.comparison || std::ranges::any_of(document.results, [&](const Result& other) {
           return other.comparison && &document.results.at(other.comparison->baseline) == &result;
         });
}

}  // namespace

Page profile_answer(const Document& document) {
  constexpr std::size_t kMostLines = 6;
  Page page = failure_lines(document);
  for (const Result& result : document.results) {
    if (page.size() >= kMostLines) break;
    if (result.comparison) page.emplace_back(why_line(document, result));
    if (result.profile && !is_compared(document, result)) page.emplace_back(heaviest_line(result));
  }
  add_presences(page, document);
  return page;
}

Page profile_summary(const Document& document) {
  const auto has_causes = [](const Result& result) {
    return result.explanation && !result.explanation->causes.empty();
  };
  const bool several = std::ranges::count_if(document.results, has_causes) > 1;
  Page page;
  for (const Result& result : document.results) {
    if (!has_causes(result)) continue;
    if (several) page.emplace_back(Line{label_of(document, result), Tone::heading});
    page.emplace_back(causes_table(document, result));
  }
  return page;
}

Outline profile_brief(const Document& document) {
  Outline brief{profile_answer(document), {}, brief_problems(document)};
  std::vector<const Result*> profiled;
  for (const Result& result : document.results) {
    if (result.profile) profiled.push_back(&result);
  }
  const Page causes = profile_summary(document);
  if (causes.size() == 1) {
    brief.summary = causes;
  } else if (profiled.size() == 1) {
    brief.summary = {slowest_table(*profiled[0]->profile, true)};
  } else if (!profiled.empty()) {
    brief.summary = {heaviest_types_table(document, profiled)};
  }
  return brief;
}

Page profile_details(const Document& document) {
  Page page;
  for (const Result& result : document.results) add_cause_details(page, result);
  for (const Result& result : document.results) {
    if (result.profile) add_profile(page, result);
  }
  add_sample_lines(page, document);
  add_problems(page, document);
  return page;
}

Table profile_table(const Document& document) {
  Table table{{{"name"},
               {"target"},
               {"operator"},
               {"type"},
               {"ran_on"},
               {"calls", true},
               {"mean_ns", true},
               {"share", true},
               {"median_ns", true},
               {"median_share", true},
               {"node"},
               {"macs", true},
               {"bytes", true},
               {"macs_per_second", true},
               {"bytes_per_second", true}}};
  const auto count_cell = [](std::optional<std::int64_t> count) { return count ? std::to_string(*count) : ""; };
  std::vector<const Result*> origins;
  for (const Result& result : document.results) {
    if (!result.profile) continue;
    for (const OperatorCost& cost : result.profile->operators) {
      table.rows.push_back({result.name, result.target, cost.name.value_or(""), cost.type, cost.ran_on,
                            exact_text(cost.calls), exact_text(cost.mean_ns), exact_text(cost.share),
                            exact_text(cost.median_ns), exact_text(cost.median_share), cost.node.value_or(""),
                            count_cell(cost.macs), count_cell(cost.bytes), exact_text(cost.macs_per_second),
                            exact_text(cost.bytes_per_second)});
    }
    origins.resize(table.rows.size(), &result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

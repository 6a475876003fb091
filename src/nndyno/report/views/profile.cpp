#include <fmt/format.h>

#include <algorithm>

#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostOperators = 10;

// Older results have only means.
double cost_ns(const OperatorCost& cost) { return cost.median_ns.value_or(cost.mean_ns); }
double cost_share(const OperatorCost& cost) { return cost.median_share.value_or(cost.share); }
double whole_ns(const Profile& profile) { return profile.typical_ns.value_or(profile.mean_ns); }

std::vector<OperatorCost> slowest_first(std::vector<OperatorCost> costs) {
  std::ranges::stable_sort(costs, std::greater(), cost_ns);
  return costs;
}

void add_profile(Page& page, const Result& result) {
  const Profile& profile = *result.profile;
  const double whole = whole_ns(profile);
  const double rest = profile.median_unaccounted_ns.value_or(profile.unaccounted_ns);
  const bool over_several = result.samples && result.samples->used > 1;
  const TimeUnit unit = whole < 1e6 ? TimeUnit{"µs", 1e3} : TimeUnit{"ms", 1e6};
  page.emplace_back(Line{fmt::format("{}, {} of {}, times in {}", subject_of(result),
                                     !profile.typical_ns ? "mean"
                                     : over_several      ? "mean over the samples"
                                                         : "medians",
                                     count_text(profile.runs, "run"), unit.name),
                         Tone::heading});

  Table types{{{"type"}, {"ran on"}, {"calls", true}, {"time", true}, {"share", true}}};
  for (const OperatorCost& cost : slowest_first(profile.types)) {
    types.rows.push_back(
        {cost.type, cost.ran_on, fmt::format("{:g}", cost.calls), unit(cost_ns(cost)), percent_text(cost_share(cost))});
  }
  types.rows.push_back({"(no operator)", "", "", unit(rest), percent_text(rest / std::max(whole, 1.0))});
  types.rows.push_back({"(whole run)", "", "", unit(whole), percent_text(1)});
  page.emplace_back(std::move(types));

  std::vector<OperatorCost> slowest = slowest_first(profile.operators);
  slowest.resize(std::min(slowest.size(), kMostOperators));
  Table operators{{{fmt::format("slowest {} of {}", slowest.size(), profile.operators.size())},
                   {"type"},
                   {"ran on"},
                   {"time", true},
                   {"share", true}}};
  for (const OperatorCost& cost : slowest) {
    operators.rows.push_back({shortened(cost.name.value_or("")), cost.type, cost.ran_on, unit(cost_ns(cost)),
                              percent_text(cost_share(cost))});
  }
  page.emplace_back(std::move(operators));
  page.emplace_back(Line{fmt::format("Profiling changed a run's time by {}{}; without it a run takes {} {}.",
                                     profile.overhead >= 0 ? "+" : "", percent_text(profile.overhead),
                                     unit(profile.unprofiled_median_ns), unit.name)});
}

}  // namespace

Page profile_answer(const Document& document) {
  constexpr std::size_t kMostLines = 6;
  Page page = failure_lines(document);
  for (const Result& result : document.results) {
    if (!result.profile || page.size() == kMostLines) continue;
    if (std::ranges::none_of(result.profile->types, [](const OperatorCost& cost) { return cost_ns(cost) > 0; })) {
      page.emplace_back(Line{fmt::format("The profiler could time no operator of {}", subject_of(result))});
      continue;
    }
    const OperatorCost type = slowest_first(result.profile->types).front();
    std::string text =
        fmt::format("{} takes {} of the time of {}", type.type, percent_text(cost_share(type)), subject_of(result));
    if (const auto& operators = result.profile->operators; operators.size() > 1) {
      const OperatorCost& slowest = *std::ranges::max_element(operators, {}, cost_ns);
      text += fmt::format("; the slowest operator is {}, at {}", shortened(slowest.name.value_or(slowest.type)),
                          percent_text(cost_share(slowest)));
    }
    page.emplace_back(Line{text});
  }
  return page;
}

Page profile_details(const Document& document) {
  Page page;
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
               {"median_share", true}}};
  std::vector<const Result*> origins;
  for (const Result& result : document.results) {
    if (!result.profile) continue;
    for (const OperatorCost& cost : result.profile->operators) {
      table.rows.push_back({result.name, result.target, cost.name.value_or(""), cost.type, cost.ran_on,
                            exact_text(cost.calls), exact_text(cost.mean_ns), exact_text(cost.share),
                            exact_text(cost.median_ns), exact_text(cost.median_share)});
    }
    origins.resize(table.rows.size(), &result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

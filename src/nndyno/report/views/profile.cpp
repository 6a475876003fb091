#include <fmt/format.h>

#include <algorithm>

#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostOperators = 10;

void add_profile(Page& page, const Result& result) {
  const Profile& profile = *result.profile;
  const TimeUnit unit = profile.mean_ns < 1e6 ? TimeUnit{"µs", 1e3} : TimeUnit{"ms", 1e6};
  page.emplace_back(
      Line{fmt::format("{}, mean of {}, times in {}", subject_of(result), count_text(profile.runs, "run"), unit.name),
           Tone::heading});

  Table types{{{"type"}, {"ran on"}, {"calls", true}, {"time", true}, {"share", true}}};
  for (const OperatorCost& cost : profile.types) {
    types.rows.push_back(
        {cost.type, cost.ran_on, fmt::format("{:g}", cost.calls), unit(cost.mean_ns), percent_text(cost.share)});
  }
  types.rows.push_back(
      {"(no operator)", "", "", unit(profile.unaccounted_ns), percent_text(profile.unaccounted_ns / profile.mean_ns)});
  types.rows.push_back({"(whole run)", "", "", unit(profile.mean_ns), percent_text(1)});
  page.emplace_back(std::move(types));

  std::vector<OperatorCost> slowest = profile.operators;
  std::ranges::stable_sort(slowest, std::greater(), &OperatorCost::mean_ns);
  slowest.resize(std::min(slowest.size(), kMostOperators));
  Table operators{{{fmt::format("slowest {} of {}", slowest.size(), profile.operators.size())},
                   {"type"},
                   {"ran on"},
                   {"time", true},
                   {"share", true}}};
  for (const OperatorCost& cost : slowest) {
    operators.rows.push_back(
        {shortened(cost.name.value_or("")), cost.type, cost.ran_on, unit(cost.mean_ns), percent_text(cost.share)});
  }
  page.emplace_back(std::move(operators));
  page.emplace_back(Line{fmt::format("Profiling changed a run's time by {}{}; without it the median is {} {}.",
                                     profile.overhead >= 0 ? "+" : "", percent_text(profile.overhead),
                                     unit(profile.unprofiled_median_ns), unit.name)});
}

}  // namespace

Page profile_answer(const Document& document) {
  constexpr std::size_t kMostLines = 6;
  Page page = failure_lines(document);
  for (const Result& result : document.results) {
    if (!result.profile || result.profile->types.empty() || page.size() == kMostLines) continue;
    const OperatorCost& type = result.profile->types.front();
    page.emplace_back(Line{fmt::format("{} takes {} of the {} of {}", type.type, percent_text(type.share),
                                       duration_text(result.profile->mean_ns), subject_of(result))});
  }
  return page;
}

Page profile_page(const Document& document) {
  Page page;
  for (const Result& result : document.results) {
    if (result.profile) add_profile(page, result);
  }
  add_problems(page, document);
  return page;
}

Table profile_table(const Document& document) {
  Table table{
      {{"name"}, {"target"}, {"operator"}, {"type"}, {"ran_on"}, {"calls", true}, {"mean_ns", true}, {"share", true}}};
  for (const Result& result : document.results) {
    if (!result.profile) continue;
    for (const OperatorCost& cost : result.profile->operators) {
      table.rows.push_back({result.name, result.target, cost.name.value_or(""), cost.type, cost.ran_on,
                            exact_text(cost.calls), exact_text(cost.mean_ns), exact_text(cost.share)});
    }
  }
  return table;
}

}  // namespace nndyno

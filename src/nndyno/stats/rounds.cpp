#include "nndyno/stats/rounds.h"

#include <algorithm>
#include <cmath>

#include "nndyno/stats/distribution.h"

namespace nndyno {

Estimate median_estimate(const Distribution& runs, const RoundMedians& rounds) {
  const double overall_median = runs.quantile(0.5);
  std::vector<double> processes;
  for (const auto& medians : rounds) {
    if (!medians.empty()) processes.push_back(std::max(median(medians), 1.0));
  }
  const auto [centre, interval] = geometric_mean(processes);
  if (!interval) return {overall_median, std::nullopt};
  // When processes fall into two camps, the overall median sits in one of them, away from their mean. Cover both.
  const double shift = overall_median / centre;
  Bounds both{interval->low * std::min(shift, 1.0), interval->high * std::max(shift, 1.0)};
  // Five processes seldom all fall on one side of the true median, whatever the distribution.
  if (processes.size() >= 5) both = {std::max(both.low, runs.min()), std::min(both.high, runs.max())};
  return {overall_median, both};
}

std::optional<Estimate> paired_ratio(const RoundMedians& baseline, const RoundMedians& other) {
  std::vector<double> processes;
  for (std::size_t process = 0; process < std::min(baseline.size(), other.size()); ++process) {
    std::vector<double> ratios;
    for (std::size_t round = 0; round < std::min(baseline[process].size(), other[process].size()); ++round) {
      ratios.push_back(std::log(std::max(other[process][round], 1.0) / std::max(baseline[process][round], 1.0)));
    }
    if (!ratios.empty()) processes.push_back(std::exp(median(std::move(ratios))));
  }
  return processes.empty() ? std::nullopt : std::optional(geometric_mean(processes));
}

Verdict verdict_of(const Estimate& ratio, double margin) {
  if (!ratio.interval) return Verdict::inconclusive;
  const auto [low, high] = *ratio.interval;
  const double upper = 1 + margin;
  const double lower = 1 / upper;
  if (low > 1 && ratio.value > upper) return Verdict::slower;
  if (high < 1 && ratio.value < lower) return Verdict::faster;
  return low >= lower && high <= upper ? Verdict::same : Verdict::inconclusive;
}

bool has_settled(std::span<const double> medians) {
  constexpr std::size_t kRecent = 2;
  constexpr double kNoticeableGain = 0.98;
  if (medians.size() <= kRecent) return false;
  const double best_before = std::ranges::min(medians.first(medians.size() - kRecent));
  return std::ranges::min(medians.last(kRecent)) >= best_before * kNoticeableGain;
}

}  // namespace nndyno

#include "nndyno/measure/compare/like_rounds.h"

#include <algorithm>
#include <cmath>

#include "nndyno/stats/change.h"

namespace nndyno::comparing {
namespace {

constexpr double kBand = 1.06;  // the yardstick's times that count as one speed
constexpr std::size_t kFewestRounds = 6;
constexpr double kFastest = 0.1;
constexpr double kMostDisagreement = 1.15;

std::vector<double> sorted_yardsticks(const RoundsByRun& side) {
  std::vector<double> times;
  for (const auto& run : side) std::ranges::transform(run, std::back_inserter(times), &YardstickRound::yardstick_ns);
  std::ranges::sort(times);
  return times;
}

// Where the band begins that gives the poorer side the most rounds.
double best_band(const RoundsByRun& old, const RoundsByRun& fresh) {
  const std::vector<double> before = sorted_yardsticks(old);
  const std::vector<double> after = sorted_yardsticks(fresh);
  const auto worth = [&](double low) {
    const auto count = [&](const std::vector<double>& times) {
      return std::ranges::upper_bound(times, low * kBand) - std::ranges::lower_bound(times, low);
    };
    return std::pair(std::min(count(before), count(after)), count(before) + count(after));
  };
  return std::ranges::max({std::ranges::max(before, {}, worth), std::ranges::max(after, {}, worth)}, {}, worth);
}

// The logarithms of the ratios in the band, in order.
std::vector<double> within(double low, std::span<const std::vector<YardstickRound>> runs) {
  std::vector<double> logs;
  for (const auto& run : runs) {
    for (const YardstickRound& round : run) {
      if (low <= round.yardstick_ns && round.yardstick_ns <= low * kBand) logs.push_back(std::log(round.ratio));
    }
  }
  std::ranges::sort(logs);
  return logs;
}

double quantile(const std::vector<double>& sorted, double share) {
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

// From the quantiles that lie two standard errors of its rank to either side.
double standard_error(const std::vector<double>& sorted) {
  const double reach = 2 * std::sqrt(kFastest * (1 - kFastest) / static_cast<double>(sorted.size()));
  return (quantile(sorted, kFastest + reach) - quantile(sorted, kFastest - reach)) / 4;
}

std::vector<double> fastest_of_each_run(double low, const RoundsByRun& side) {
  std::vector<double> figures;
  for (const auto& run : side) {
    if (const auto logs = within(low, {&run, 1}); logs.size() >= kFewestRounds)
      figures.push_back(std::exp(quantile(logs, kFastest)));
  }
  return figures;
}

}  // namespace

std::optional<LikeRounds> compare_like_rounds(const RoundsByRun& old, const RoundsByRun& fresh, double confidence) {
  const auto has_none = [](const RoundsByRun& side) {
    return std::ranges::all_of(side, [](const auto& run) { return run.empty(); });
  };
  if (has_none(old) || has_none(fresh)) return std::nullopt;
  const double low = best_band(old, fresh);
  const std::vector<double> before = within(low, old);
  const std::vector<double> after = within(low, fresh);
  if (std::min(before.size(), after.size()) < kFewestRounds) return std::nullopt;
  const double change = quantile(after, kFastest) - quantile(before, kFastest);
  if (std::abs(quantile(after, 0.5) - quantile(before, 0.5) - change) > std::log(kMostDisagreement))
    return std::nullopt;

  const std::vector<double> old_runs = fastest_of_each_run(low, old);
  const std::vector<double> new_runs = fastest_of_each_run(low, fresh);
  if (std::min(old_runs.size(), new_runs.size()) >= kFewestSamples)
    return LikeRounds{ratio_of_geometric_means(new_runs, old_runs, confidence), true};
  const double reach = normal_factor(confidence) * std::hypot(standard_error(before), standard_error(after));
  return LikeRounds{{std::exp(change), Bounds{std::exp(change - reach), std::exp(change + reach)}}};
}

}  // namespace nndyno::comparing

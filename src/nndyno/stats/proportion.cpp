#include "nndyno/stats/proportion.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nndyno {
namespace {

constexpr double kZ = 1.959963984540054;  // of a two-sided 95% interval

}  // namespace

Estimate proportion(std::int64_t successes, std::int64_t trials) {
  if (trials == 0) return {};
  const auto count = static_cast<double>(trials);
  const double share = static_cast<double>(successes) / count;
  const double centre = (count * share + kZ * kZ / 2) / (count + kZ * kZ);
  const double half_width = kZ * std::sqrt(count * share * (1 - share) + kZ * kZ / 4) / (count + kZ * kZ);
  return {share, Bounds{std::clamp(centre - half_width, 0.0, share), std::clamp(centre + half_width, share, 1.0)}};
}

Estimate paired_difference(const PairedOutcomes& outcomes, double confidence) {
  if (outcomes.trials == 0) return {};
  const auto count = static_cast<double>(outcomes.trials);
  const double gained = static_cast<double>(outcomes.gained + 1) / (count + 2);
  const double lost = static_cast<double>(outcomes.lost + 1) / (count + 2);
  const double half_width =
      normal_factor(confidence) * std::sqrt((gained + lost - std::pow(gained - lost, 2)) / (count + 2));
  return {static_cast<double>(outcomes.gained - outcomes.lost) / count,
          Bounds{std::max(-1.0, gained - lost - half_width), std::min(1.0, gained - lost + half_width)}};
}

double paired_p_value(const PairedOutcomes& outcomes) {
  const auto flips = static_cast<double>(outcomes.gained + outcomes.lost);
  double log_chance = -flips * std::log(2.0);  // of k heads in as many tosses of a coin
  double tail = 0;
  for (std::int64_t k = 0; k <= std::min(outcomes.gained, outcomes.lost); ++k) {
    tail += std::exp(log_chance);
    log_chance += std::log((flips - static_cast<double>(k)) / static_cast<double>(k + 1));
  }
  return std::min(1.0, 2 * tail);
}

double sign_flip_p_value(std::span<const std::int64_t> differences) {
  constexpr double kMostWork = 1e7;
  std::int64_t sum = 0;
  std::int64_t size = 0;
  double squares = 0;
  for (const std::int64_t each : differences) {
    sum += each;
    size += std::abs(each);
    squares += std::pow(each, 2);
  }
  if (sum == 0) return 1;
  if (static_cast<double>(size) * std::ssize(differences) > kMostWork)
    return std::erfc(std::abs(sum) / std::sqrt(2 * squares));
  // The chance of each sum of those that take the rarer sign, up to the sum that they have.
  std::vector<double> chances((size - std::abs(sum)) / 2 + 1);
  chances[0] = 1;
  for (const std::int64_t each : differences) {
    for (std::int64_t at = std::ssize(chances) - 1; at >= 0; --at)
      chances[at] = (chances[at] + (at >= std::abs(each) ? chances[at - std::abs(each)] : 0)) / 2;
  }
  return std::min(2 * std::reduce(chances.begin(), chances.end()), 1.0);
}

}  // namespace nndyno

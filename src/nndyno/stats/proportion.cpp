#include "nndyno/stats/proportion.h"

#include <algorithm>
#include <cmath>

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
  return {share, Interval{std::clamp(centre - half_width, 0.0, share), std::clamp(centre + half_width, share, 1.0)}};
}

Estimate paired_difference(const PairedOutcomes& outcomes, double confidence) {
  if (outcomes.trials == 0) return {};
  const auto count = static_cast<double>(outcomes.trials);
  const double gained = static_cast<double>(outcomes.gained + 1) / (count + 2);
  const double lost = static_cast<double>(outcomes.lost + 1) / (count + 2);
  const double half_width =
      normal_factor(confidence) * std::sqrt((gained + lost - std::pow(gained - lost, 2)) / (count + 2));
  return {static_cast<double>(outcomes.gained - outcomes.lost) / count,
          Interval{std::max(-1.0, gained - lost - half_width), std::min(1.0, gained - lost + half_width)}};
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

}  // namespace nndyno

#include "nndyno/stats/race.h"

#include <algorithm>
#include <cmath>

namespace nndyno {

// By the candidates whose costs are known.
double Race::log_slowness(const Heat& heat) const {
  double sum = 0;
  double known = 0;
  for (const auto& [candidate, log_cost] : heat) {
    if (!entrants_.contains(candidate)) continue;
    sum += log_cost - entrants_.at(candidate).log_cost;
    ++known;
  }
  return known > 0 ? sum / known : 0;
}

void Race::add(const Heat& costs) {
  if (costs.empty()) return;
  Heat& added = heats_.emplace_back();
  for (const auto& [candidate, cost] : costs) added[candidate] = std::log(cost);
  const double slowness = log_slowness(added);
  for (const auto& [candidate, log_cost] : added)
    ++entrants_.try_emplace(candidate, Entrant{log_cost - slowness}).first->second.heats;

  // Least squares, by fitting the heats and the candidates in turn.
  constexpr int kPasses = 200;
  double squares = 0;
  double count = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    std::map<std::size_t, double> misfits;
    squares = count = 0;
    for (const Heat& heat : heats_) {
      const double own_slowness = log_slowness(heat);
      for (const auto& [candidate, log_cost] : heat) {
        const double misfit = log_cost - own_slowness - entrants_.at(candidate).log_cost;
        misfits[candidate] += misfit;
        squares += misfit * misfit;
        ++count;
      }
    }
    for (auto& [candidate, entrant] : entrants_)
      entrant.log_cost += misfits[candidate] / static_cast<double>(entrant.heats);
  }

  // The first heats say little of the noise, so a usual figure counts as a few measurements.
  constexpr double kUsualDeviation = 0.05;
  constexpr double kItsWeight = 3;
  const double freedom = std::max(count + 1 - static_cast<double>(entrants_.size() + heats_.size()), 0.0);
  deviation_ = std::sqrt((squares + kItsWeight * kUsualDeviation * kUsualDeviation) / (freedom + kItsWeight));
}

std::int64_t Race::heats(std::size_t candidate) const {
  return entrants_.contains(candidate) ? entrants_.at(candidate).heats : 0;
}

double Race::cost(std::size_t candidate) const { return std::exp(entrants_.at(candidate).log_cost); }

double Race::noise(std::size_t candidate) const {
  return deviation_ * std::sqrt(2 / static_cast<double>(heats(candidate)));
}

Estimate Race::ratio(std::size_t candidate, std::size_t other) const {
  const double value = cost(candidate) / cost(other);
  const double variance = 1 / static_cast<double>(heats(candidate)) + 1 / static_cast<double>(heats(other));
  const double reach = std::exp(normal_factor(0.95) * deviation_ * std::sqrt(variance));
  return {value, Bounds{value / reach, value * reach}};
}

}  // namespace nndyno

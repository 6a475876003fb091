#include "nndyno/stats/change.h"

#include <algorithm>
#include <cmath>

namespace nndyno {

std::vector<double> independent_samples(const Runs& runs) {
  std::vector<double> samples;
  for (const std::vector<double>& run : runs) {
    if (runs.size() >= kFewestSamples) {
      samples.push_back(geometric_mean(run).value);
    } else {
      samples.insert(samples.end(), run.begin(), run.end());
    }
  }
  return samples;
}

Estimate widened(Estimate ratio, double drift) {
  if (ratio.interval) ratio.interval = {ratio.interval->low / (1 + drift), ratio.interval->high * (1 + drift)};
  return ratio;
}

Estimate unpaired_ratio(std::span<const double> before, std::span<const double> after, double drift,
                        double confidence) {
  return widened(ratio_of_geometric_means(after, before, confidence), drift);
}

double wander_of(std::vector<double> times) {
  if (times.empty()) return 0;
  std::ranges::sort(times);
  const std::size_t tenth = times.size() / 10;
  return std::sqrt(times[times.size() - 1 - tenth] / times[tenth]) - 1;
}

Estimate unpaired_difference(const Estimate& before, const Estimate& after, double confidence) {
  const double difference = after.value - before.value;
  if (!before.interval || !after.interval) return {difference, std::nullopt};
  const double scale = normal_factor(confidence) / normal_factor(0.95);
  const double down = std::hypot(after.value - after.interval->low, before.interval->high - before.value);
  const double up = std::hypot(after.interval->high - after.value, before.value - before.interval->low);
  return {difference, Bounds{difference - scale * down, difference + scale * up}};
}

}  // namespace nndyno

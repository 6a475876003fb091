#include "nndyno/measure/compare/paired.h"

#include <cmath>

#include "nndyno/result/net_times.h"
#include "nndyno/result/rounds.h"

namespace nndyno::comparing {
namespace {

// Round by round where the figure is of rounds, and otherwise one value for each process that has it.
RoundMedians values_to_pair(const Figure& tracked, const Result& result) {
  if (!result.processes) return {};
  if (tracked.tracking->quantity == Quantity::latency) {
    RoundMedians times = net_rounds(*result.processes);
    for (std::vector<double>& process : times) {
      for (double& time : process) time += copy_time(result);
    }
    return times;
  }
  if (tracked.tracking->quantity == Quantity::time_per_request) return times_per_request(*result.processes);
  RoundMedians values;
  for (const ProcessRecord& process : *result.processes) {
    const auto value = tracked.of(process);
    // paired_ratio takes less than 1 for 1, which suits nanoseconds but not joules.
    values.push_back(value > 0 ? std::vector{*value * 1e12} : std::vector<double>());
  }
  return values;
}

}  // namespace

std::optional<Estimate> ratio_in_pairs(const Figure& tracked, const Match& match, double confidence) {
  const RoundMedians old = values_to_pair(tracked, *match.old.front().result);
  const RoundMedians fresh = values_to_pair(tracked, *match.fresh.front().result);
  std::optional<Estimate> ratio = paired_ratio(old, fresh);
  if (!ratio || !ratio->interval) return ratio;
  double freedom = -1;
  for (std::size_t i = 0; i < std::min(old.size(), fresh.size()); ++i)
    freedom += old[i].empty() || fresh[i].empty() ? 0 : 1;
  const double spread =
      std::pow(ratio->interval->high / ratio->value, t_factor(freedom, confidence) / t_factor(freedom));
  return Estimate{ratio->value, Bounds{ratio->value / spread, ratio->value * spread}};
}

}  // namespace nndyno::comparing

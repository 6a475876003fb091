#include "nndyno/measure/tune/goal.h"

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/timing/sustained.h"
#include "nndyno/result/rounds.h"
#include "nndyno/stats/course.h"

namespace nndyno {
namespace {

std::optional<double> process_cost(const ProcessRecord& process, Goal goal) {
  constexpr double kLeastMemory = 1e6;  // below which a reading is noise
  if (goal == Goal::energy) {
    if (!process.metrics || !process.metrics->contains("joules_per_run")) return std::nullopt;
    return process.metrics->at("joules_per_run") * 1e9;  // since a ratio takes no cost to be below 1
  }
  if (goal == Goal::memory)
    return process.memory ? std::optional(std::max(static_cast<double>(process.memory->peak_bytes), kLeastMemory))
                          : std::nullopt;
  if (goal != Goal::first_answer) return process.sample_mean_ns;
  if (!process.first_run_ns) return std::nullopt;
  return in_nanoseconds(process.load_ns + process.compile_ns + *process.first_run_ns);
}

Estimate with_bounds(double value, std::optional<double> low, std::optional<double> high, double added = 0) {
  return {value + added, low && high ? std::optional(Bounds{*low + added, *high + added}) : std::nullopt};
}

RoundMedians round_costs(const Result& result, Goal goal) {
  if (goal == Goal::throughput) return times_per_request(*result.processes);
  RoundMedians costs;
  if (goal == Goal::decode || (goal == Goal::latency && !over_several_samples(result))) {
    costs = round_medians(*result.processes);
  } else {
    for (const ProcessRecord& process : *result.processes) {
      const auto cost = process_cost(process, goal);
      costs.push_back(cost ? std::vector{*cost} : std::vector<double>());
    }
  }
  for (std::vector<double>& process : costs) {
    for (double& cost : process) cost += goal == Goal::latency ? copy_time(result) : 0;
  }
  return costs;
}

}  // namespace

Estimate cost_ratio(const Result& result, const Result& other, Goal goal) {
  if (goal == Goal::sustained) return unpaired_ratio(settled_cost(result), settled_cost(other));
  const auto ratio = paired_ratio(round_costs(other, goal), round_costs(result, goal));
  if (!ratio) throw Error(ErrorKind::failed, result.device + " gives no reading of " + std::string(name_of(goal)));
  return *ratio;
}

Estimate figure_of(const Result& result, Goal goal) {
  const Latency& latency = *result.latency;
  switch (goal) {
    case Goal::latency:
      return over_several_samples(result)
                 ? with_bounds(latency.mean_ns, latency.mean_low_ns, latency.mean_high_ns, copy_time(result))
                 : with_bounds(latency.median_ns, latency.low_ns, latency.high_ns, copy_time(result));
    case Goal::sustained:
      return settled_cost(result);
    case Goal::throughput:
      return with_bounds(result.throughput->per_second, result.throughput->low, result.throughput->high);
    case Goal::energy:
      return with_bounds(*result.energy->joules_per_run, result.energy->joules_low, result.energy->joules_high);
    case Goal::decode:
      return {*result.generation->decode_tokens_per_s, value_at(result.generation->intervals, "decode_tokens_per_s")};
    default:
      std::vector<double> costs;
      for (const std::vector<double>& process : round_costs(result, goal))
        costs.insert(costs.end(), process.begin(), process.end());
      return geometric_mean(costs);
  }
}

const Figure& figure_for(Goal goal) {
  return figure_named(goal == Goal::memory ? "peak_bytes" : goal == Goal::energy ? "joules_per_run" : "latency_ns");
}

}  // namespace nndyno

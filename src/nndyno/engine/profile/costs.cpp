#include "nndyno/engine/profile/costs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "nndyno/core/containers.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/stats/distribution.h"

namespace nndyno::profiling {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// The step of a clock that is too coarse for some operator, which then reads 0. Otherwise 0.
double coarse_tick(const std::vector<OperatorTime>& times) {
  if (std::ranges::count(times, Duration::zero(), &OperatorTime::duration_ns) == 0) return 0;
  Duration tick = Duration::max();
  for (const OperatorTime& time : times) {
    if (time.duration_ns > Duration::zero()) tick = std::min(tick, time.duration_ns);
  }
  return static_cast<double>(tick.count());
}

// Within a tick or two, a median is only the nearest tick. The mean tells how often the clock ticked during the
// operator.
double typical_on_clock(std::vector<double> runs, std::size_t samples, double tick) {
  const double typical = typical_of(runs, samples);
  if (typical >= 2 * tick) return typical;
  std::erase_if(runs, [&](double run) { return run > typical + 3 * tick; });  // stalls
  return mean_of(runs);
}

// Sums by name, in the order of first appearance. Takes each operator's time from `rest`, which has one for each run.
void add_operators(Profiled& profiled, const RunTimes& runs, std::vector<double>& rest) {
  const auto& [times, clocked, process_ends, samples] = runs;
  std::vector<OperatorCost>& costs = profiled.profile.operators;
  std::vector<std::vector<double>> by_run;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> places;
  for (const OperatorTime& time : times) {
    const auto [entry, is_new] = places.try_emplace({time.name, time.type, time.ran_on}, costs.size());
    if (is_new) {
      costs.push_back({time.name, time.type, time.ran_on});
      by_run.emplace_back(rest.size());
    }
    costs[entry->second].calls += 1;
    by_run[entry->second][time.run] += static_cast<double>(time.duration_ns.count());
    rest[time.run] -= static_cast<double>(time.duration_ns.count());
  }
  const double tick = coarse_tick(times);
  for (std::size_t i = 0; i < costs.size(); ++i) {
    costs[i].calls /= static_cast<double>(rest.size());
    costs[i].mean_ns = mean_of(by_run[i]);
    costs[i].median_ns = typical_on_clock(by_run[i], samples, tick);
    std::vector<double>& medians = profiled.by_process.emplace_back();
    for (auto first = by_run[i].begin(); const std::int64_t end : process_ends) {
      const auto last = by_run[i].begin() + end;
      medians.push_back(typical_on_clock({std::exchange(first, last), last}, samples, tick));
    }
  }
}

std::vector<OperatorCost> type_costs(const std::vector<OperatorCost>& operators) {
  std::map<std::pair<std::string, std::string>, OperatorCost> sums;
  for (const OperatorCost& cost : operators) {
    OperatorCost& sum = sums[{cost.type, cost.ran_on}];
    sum = {std::nullopt,
           cost.type,
           cost.ran_on,
           sum.calls + cost.calls,
           sum.mean_ns + cost.mean_ns,
           sum.share + cost.share,
           sum.median_ns.value_or(0) + *cost.median_ns,
           sum.median_share.value_or(0) + *cost.median_share};
  }
  auto types = mapped(sums, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(types, std::greater(), &OperatorCost::mean_ns);
  return types;
}

}  // namespace

double typical_of(const std::vector<double>& runs, std::size_t samples) {
  std::vector<std::vector<double>> by_sample(std::min(samples, runs.size()));
  for (std::size_t run = 0; run < runs.size(); ++run) by_sample[run % samples].push_back(runs[run]);
  return mean_of(mapped(by_sample, median));
}

Profiled profile_of(const RunTimes& measured) {
  const auto& [times, runs, process_ends, samples] = measured;
  std::vector<double> rest = mapped(runs, in_nanoseconds);
  Profiled profiled{{.runs = std::ssize(runs), .mean_ns = mean_of(rest)}};
  Profile& profile = profiled.profile;
  add_operators(profiled, measured, rest);
  profile.unaccounted_ns = mean_of(rest);
  profile.median_unaccounted_ns = std::max(typical_of(rest, samples), 0.0);
  double typical_ns = *profile.median_unaccounted_ns;
  for (const OperatorCost& cost : profile.operators) typical_ns += *cost.median_ns;
  profile.typical_ns = typical_ns;
  for (OperatorCost& cost : profile.operators) {
    cost.share = cost.mean_ns / profile.mean_ns;
    cost.median_share = *cost.median_ns / std::max(typical_ns, 1.0);
  }
  profile.types = type_costs(profile.operators);

  std::vector<Duration> sorted = runs;
  std::ranges::sort(sorted);
  profile.timeline_ns = sorted[sorted.size() / 2];
  const std::int64_t typical = std::ranges::find(runs, profile.timeline_ns) - runs.begin();
  std::ranges::copy_if(times, std::back_inserter(profile.timeline),
                       [&](const OperatorTime& time) { return time.run == typical; });
  return profiled;
}

void take_out_cost_of_calls(Profiled& profiled) {
  const std::vector<OperatorCost>& operators = profiled.profile.operators;
  if (operators.empty()) return;
  double calls = 0;
  double excess_ns = -profiled.profile.unprofiled_median_ns;
  double cheapest_ns = INFINITY;  // which holds that cost too, and so bounds it
  for (const OperatorCost& cost : operators) {
    calls += cost.calls;
    excess_ns += *cost.median_ns;
    if (*cost.median_ns > 0) cheapest_ns = std::min(cheapest_ns, *cost.median_ns / cost.calls);
  }
  const double of_call_ns = std::clamp(excess_ns / calls, 0.0, cheapest_ns);
  for (std::size_t i = 0; i < operators.size(); ++i) {
    for (double& time : profiled.by_process[i]) time = std::max(time - of_call_ns * operators[i].calls, 0.0);
  }
}

bool is_mostly_overhead(const Profile& profile) {
  return profile.overhead > 1 && profile.median_unaccounted_ns > profile.unprofiled_median_ns;
}

void leave_overhead_out(Profile& profile) {
  const double operators_ns = *profile.typical_ns - *profile.median_unaccounted_ns;
  const double mean_operators_ns = profile.mean_ns - profile.unaccounted_ns;
  profile.typical_ns = std::max(operators_ns, profile.unprofiled_median_ns);
  profile.median_unaccounted_ns = *profile.typical_ns - operators_ns;
  for (OperatorCost& cost : profile.operators) {
    cost.share = cost.mean_ns / std::max(mean_operators_ns, profile.unprofiled_median_ns);
    cost.median_share = *cost.median_ns / *profile.typical_ns;
  }
  profile.types = type_costs(profile.operators);
}

}  // namespace nndyno::profiling

#include "nndyno/measure/suite/summary.h"

#include <algorithm>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/result/figures.h"
#include "nndyno/result/rounds.h"
#include "nndyno/stats/interval.h"

namespace nndyno::suites {
namespace {

// Those of the processes, as speed-ups.
std::vector<double> process_speedups(const Result& result) {
  std::vector<double> speedups;
  for (const ProcessRecord& process : result.processes.value_or(std::vector<ProcessRecord>())) {
    if (const auto [count, mean] = count_and_mean(process); count > 0)
      speedups.push_back(*result.test->baseline_ns / mean);
  }
  return speedups;
}

Speedup speedup_of(const std::vector<const Result*>& results) {
  Speedup speedup{.target = results.front()->test->target, .device = results.front()->device};
  std::vector<Repeated> tests;
  for (const Result* result : results) {
    speedup.tests.push_back(result->name);
    tests.push_back({result->metrics->at("speedup"), process_speedups(*result)});
  }
  const Estimate estimate = geometric_mean_of_repeated(tests);
  speedup.geometric_mean = estimate.value;
  if (estimate.interval)
    std::tie(speedup.low, speedup.high) = std::tie(estimate.interval->low, estimate.interval->high);
  return speedup;
}

}  // namespace

void append_results(Document& document, std::span<const Result> results, std::int64_t first_index) {
  const std::int64_t shift = std::ssize(document.results) - first_index;
  for (const Result& result : results) {
    if (auto& comparison = document.results.emplace_back(result).comparison) comparison->baseline += shift;
  }
}

std::vector<std::span<const Result>> by_test(const std::vector<Result>& results) {
  std::vector<std::span<const Result>> tests;
  for (auto first = results.begin(); first != results.end();) {
    if (!first->test) throw bad_input("the result '" + first->name + "' is not that of a suite's test");
    const auto end = std::find_if(first, results.end(),
                                  [&](const Result& result) { return !result.test || result.name != first->name; });
    tests.emplace_back(first, end);
    first = end;
  }
  return tests;
}

std::vector<Speedup> speedups_of(const std::vector<Result>& results) {
  // A mean that left out a target's failures would flatter it.
  std::set<std::string> left_out;
  for (const Result& result : results) {
    const bool counts = result.status == Status::ok && metric(result, "speedup") && result.test->baseline_ns;
    if (!counts && result.status != Status::skipped) left_out.insert(result.name);
  }
  std::vector<std::vector<const Result*>> targets;
  for (const Result& result : results) {
    if (result.status != Status::ok || left_out.contains(result.name)) continue;
    const auto same = [&](const auto& others) {
      return others[0]->test->target == result.test->target && others[0]->device == result.device;
    };
    const auto found = std::ranges::find_if(targets, same);
    (found == targets.end() ? targets.emplace_back() : *found).push_back(&result);
  }
  return mapped(targets, speedup_of);
}

}  // namespace nndyno::suites

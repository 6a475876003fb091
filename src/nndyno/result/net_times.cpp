#include "nndyno/result/net_times.h"

#include <algorithm>

#include "nndyno/core/containers.h"

namespace nndyno {
namespace {

double less_waits(double time, const RoundRecord& round) {
  return std::max(std::min(time, round.held_ns.value_or(time)), 1.0);
}

}  // namespace

double net_median(const RoundRecord& round) { return less_waits(round.median_ns, round); }

double net_mean(const ProcessRecord& process) {
  double total = 0;
  double count = 0;
  for (const RoundRecord& round : process.rounds) {
    const double runs = std::max(static_cast<double>(round.count), 1.0);
    total += less_waits(round.mean_ns, round) * runs;
    count += runs;
  }
  return total / count;
}

RoundMedians net_rounds(const std::vector<ProcessRecord>& processes) {
  return mapped(processes, [](const ProcessRecord& process) {
    const bool over_samples = !process.rounds.empty() && process.rounds.front().first_sample;
    return over_samples ? std::vector{net_mean(process)} : mapped(process.rounds, net_median);
  });
}

}  // namespace nndyno

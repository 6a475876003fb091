#include "nndyno/result/net_times.h"

#include <algorithm>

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
  RoundMedians times;
  for (const ProcessRecord& process : processes) {
    std::vector<double>& own = times.emplace_back();
    if (!process.rounds.empty() && process.rounds.front().first_sample) {
      own = {net_mean(process)};
    } else {
      std::ranges::transform(process.rounds, std::back_inserter(own), net_median);
    }
  }
  return times;
}

}  // namespace nndyno

// Figures from the rounds that a result holds.
#pragma once

#include <optional>
#include <vector>

#include "nndyno/result/costs.h"
#include "nndyno/stats/rounds.h"

namespace nndyno {

Latency latency_of(const Distribution& runs, const Estimate& median);
RoundMedians round_medians(const std::vector<ProcessRecord>& processes);

// Each round's median, of 1 ns or more; or, where the rounds are of unlike samples, the process's mean alone.
std::vector<double> round_times(const ProcessRecord& process);

// How many runs a process timed, and their mean, which is NaN if there were none.
std::pair<std::int64_t, double> count_and_mean(const ProcessRecord& process);

// For rounds on request threads, one over the throughput, in nanoseconds: of each round, and of a whole process if it
// has any.
RoundMedians times_per_request(const std::vector<ProcessRecord>& processes);
std::optional<double> time_per_request(const ProcessRecord& process);

// In requests a second. At least one process must have served some.
Estimate throughput_estimate(const std::vector<ProcessRecord>& processes);

}  // namespace nndyno

// Times without what other programs added by taking the core.
#pragma once

#include "nndyno/result/costs.h"
#include "nndyno/stats/rounds.h"

namespace nndyno {

// The median of many short runs is clear of the waits already. That of a few long ones is not.
double net_median(const RoundRecord& round);

// Over several samples, the one time that stands for a process. It must have a round.
double net_mean(const ProcessRecord& process);

// Each round's net median, process by process; or over several samples, each process's net mean alone.
RoundMedians net_rounds(const std::vector<ProcessRecord>& processes);

}  // namespace nndyno

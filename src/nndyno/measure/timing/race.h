#pragma once

#include "nndyno/measure/timing/contender.h"

namespace nndyno {

struct RaceOutcome {
  Stop stop;
  std::vector<Warning> warnings;
};

// Times the contenders against each other, and writes their latencies and their ratios to the first of their group into
// their jobs' results. Each heat gives every contender a fresh process; within it they take short turns in shuffled
// order. `first_index` is the place of the first contender's result in the document.
RaceOutcome race(std::vector<Contender>& contenders, const TimingOptions& options, Device& device,
                 const Machine& machine, std::uint64_t seed, std::size_t first_index = 0);

}  // namespace nndyno

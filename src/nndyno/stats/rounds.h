// Statistics of timings taken in rounds. The runs of one process share its memory layout and its moment in time, so a
// process, not a run, is the independent sample.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nndyno/stats/distribution.h"
#include "nndyno/stats/interval.h"

namespace nndyno {

// The median of each round, process by process.
using RoundMedians = std::vector<std::vector<double>>;

// Puts an interval round the median of all the runs.
Estimate median_estimate(const Distribution& runs, const RoundMedians& rounds);

// The time of `other` over that of `baseline`, from the rounds that they have in the same place. Absent if none.
std::optional<Estimate> paired_ratio(const RoundMedians& baseline, const RoundMedians& other);

// Faster or slower needs an interval that excludes 1 and a ratio beyond the margin. Same needs the whole interval
// inside the margin.
Verdict verdict_of(const Estimate& ratio, double margin);

// Whether warm-up rounds with these medians have stopped getting faster.
bool has_settled(std::span<const double> medians);

}  // namespace nndyno

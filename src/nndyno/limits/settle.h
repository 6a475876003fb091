// How far the samples settle a limit on quality.
#pragma once

#include "nndyno/limits/limit.h"

namespace nndyno {

// Whether the interval lies on both sides of the bound.
bool is_open(const Limit& limit, const std::optional<Bounds>& interval);

// About how many samples like these would put it on one side. Absent if the figure lies too near the bound for any.
std::optional<std::int64_t> samples_to_settle(const Limit& limit, const LimitCheck& check,
                                              const EvalRecord& evaluation);

// The fewest that can keep a limit on the drop in right answers, which takes no changed answer. Absent if none can.
std::optional<std::int64_t> fewest_samples_for(const Limit& limit);

}  // namespace nndyno

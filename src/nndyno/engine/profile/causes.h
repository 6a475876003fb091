// Why one result's time is not its baseline's. docs/profile.md gives the method.
#pragma once

#include "nndyno/engine/profile/costs.h"

namespace nndyno::profiling {

// Both have been timed in pairs, and then profiled in turns.
Explanation explain(const Result& baseline, const Profiled& of_baseline, const Result& result,
                    const Profiled& of_result);

}  // namespace nndyno::profiling

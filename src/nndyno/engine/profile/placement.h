// Finds the layer of the model's file that each operator of a profile stands for.
#pragma once

#include "nndyno/engine/profile/costs.h"

namespace nndyno::profiling {

// Sets `places`. An operator gets its layer's counts, and its rates, only where that is beyond doubt.
void place_operators(Profiled& profiled);

}  // namespace nndyno::profiling

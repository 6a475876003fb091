// What a timed result costs, by each goal.
#pragma once

#include "nndyno/result/figures.h"
#include "nndyno/stats/interval.h"

namespace nndyno {

// The result's cost over the other's, which must have been timed in turns with it. Less is better.
Estimate cost_ratio(const Result& result, const Result& other, Goal goal);

// In the goal's own unit.
Estimate figure_of(const Result& result, Goal goal);

// One whose doubts are those of the goal.
const Figure& figure_for(Goal goal);

}  // namespace nndyno

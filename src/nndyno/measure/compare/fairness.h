// Whether two sides can be compared at all.
#pragma once

#include "nndyno/measure/compare/match.h"
#include "nndyno/result/doubts.h"

namespace nndyno::comparing {

// Why the figure cannot be compared, if it cannot: a run's own doubts, or runs that did unlike work.
std::optional<Cause> doubt_on(const Figure& figure, const Match& match, Stake stake);

}  // namespace nndyno::comparing

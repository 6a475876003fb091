#pragma once

#include "nndyno/measure/compare/match.h"
#include "nndyno/result/figures.h"
#include "nndyno/stats/interval.h"

namespace nndyno::comparing {

// The new figure over the old, of two results that were timed in pairs. Absent if no two processes both have it.
std::optional<Estimate> ratio_in_pairs(const Figure& tracked, const Match& match, double confidence);

}  // namespace nndyno::comparing

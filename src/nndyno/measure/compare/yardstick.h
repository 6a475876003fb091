#pragma once

#include "nndyno/measure/compare/match.h"
#include "nndyno/stats/interval.h"

namespace nndyno::comparing {

struct YardstickChange {
  Estimate ratio;             // of the new latency to the old, had the machine kept its speed
  double machine_change = 0;  // of the yardstick's own time
  double drift = 0;           // by which the interval is widened
};

// Absent unless the yardstick can speak for every run: one build of it on one kind of processor, beside a model that
// keeps one core busy. `drift` takes the place of the usual allowance.
std::optional<YardstickChange> change_by_yardstick(const Match& match, std::optional<double> drift, double confidence);

}  // namespace nndyno::comparing

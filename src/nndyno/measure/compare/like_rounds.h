// A shared core has several speeds, and no model follows the yardstick from one to another. So these compare only the
// rounds that found it at one speed, and by their fastest tenth, since what else disturbs a round only adds to it.
#pragma once

#include "nndyno/stats/interval.h"

namespace nndyno::comparing {

struct YardstickRound {
  double yardstick_ns = 0;
  double ratio = 0;  // of the model's time to that
};

using RoundsByRun = std::vector<std::vector<YardstickRound>>;

struct LikeRounds {
  Estimate ratio;        // of the new to the old
  bool of_runs = false;  // its interval comes from the spread between runs, and not from that between rounds
};

// Absent if the sides share too few such rounds, or if the typical one changed unlike the fastest.
std::optional<LikeRounds> compare_like_rounds(const RoundsByRun& old, const RoundsByRun& fresh, double confidence);

}  // namespace nndyno::comparing

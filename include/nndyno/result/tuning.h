// The parts of a document that tune fills in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/result/accuracy.h"

namespace nndyno {

NNDYNO_ENUM(Goal, latency, first_answer, memory, energy, throughput, decode)

// In the order in which they are shown.
NNDYNO_ENUM(Standing, chosen, tied, behind, rejected, failed, untried)

struct CandidateRecord {
  Standing standing = Standing::untried;
  std::optional<std::string> why;
  std::optional<double> value;  // of the goal
  std::optional<Bounds> interval;
  std::optional<double> ratio;  // of its cost to the choice's
  std::optional<Bounds> ratio_interval;
  std::int64_t launches = 0;  // in the search
  bool confirmed = false;
  std::optional<std::string> quality_of;  // the target on which its quality was measured, if another
  NNDYNO_FIELDS(standing, why, value, interval, ratio, ratio_interval, launches, confirmed, quality_of)
};

struct Recommendation {
  std::string name;
  std::string target;
  std::int64_t result = 0;  // its place in `results`
  NNDYNO_FIELDS(name, target, result)
};

struct SearchRecord {
  Goal goal = Goal::latency;
  std::int64_t reference = 0;            // for quality, as a place in `results`
  std::optional<std::int64_t> baseline;  // the same, with the choice's threads
  std::vector<std::string> limits;       // as flags
  std::optional<std::string> cannot_tell;  // why there is no choice, although a candidate may keep the limits
  NNDYNO_FIELDS(goal, reference, baseline, limits, cannot_tell)
};

}  // namespace nndyno

// Decides what to measure next, and what to choose. docs/tune.md gives the method.
#pragma once

#include "nndyno/measure/tune/trials.h"
#include "nndyno/stats/race.h"

namespace nndyno {

struct SearchOutcome {
  Race race;
  std::size_t reference = 0;  // for quality, and so in float32
  std::optional<std::size_t> choice;
  std::optional<std::size_t> baseline;  // the reference as an application would run it today
  std::vector<Warning> warnings;
  bool out_of_time = false;
  std::optional<std::string> cannot_tell;  // why there is no choice, although a candidate may keep the limits
};

// Fills in the candidates and the outcome as it goes, so that they hold what was learnt if it throws.
void search(Candidates& candidates, SearchOutcome& outcome, const TuneOptions& options, Trials& trials);

}  // namespace nndyno

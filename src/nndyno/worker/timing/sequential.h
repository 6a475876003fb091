#pragma once

#include "nndyno/worker/timing/steps.h"

namespace nndyno::worker {

// Times one run after another, and checks their outputs off the clock.
class SequentialTimer {
 public:
  explicit SequentialTimer(Steps& steps)
      : steps_(steps), sent_hashes_(steps.size()), samples_(protocol::Round::kMostRuns) {}

  protocol::RoundTimes time(const protocol::TimeSequential& request);

 private:
  void check(protocol::RoundTimes& times);

  Steps& steps_;
  std::vector<std::optional<std::size_t>> sent_hashes_;
  std::vector<Duration> samples_;
  std::int64_t unchecked_passes_ = 0;
};

}  // namespace nndyno::worker

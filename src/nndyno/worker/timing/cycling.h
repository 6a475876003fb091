#pragma once

#include "nndyno/worker/timing/steps.h"

namespace nndyno::worker {

// Times passes through steps of different shapes, and each change of shape.
class CyclingTimer {
 public:
  explicit CyclingTimer(Steps& steps) : steps_(steps) {}

  protocol::RoundTimes time(const protocol::TimeCycling& request);

 private:
  Duration pass(protocol::RoundTimes& times);

  Steps& steps_;
};

}  // namespace nndyno::worker

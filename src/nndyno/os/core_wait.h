#pragma once

#include <optional>

#include "nndyno/core/runtime.h"

namespace nndyno {

// A stopwatch that stands still while the calling thread is ready to run and has no core.
class HeldTime {
 public:
  // Absent if the thread never waited, or the system does not tell.
  std::optional<Duration> if_kept_waiting() const;

 private:
  static Duration waited();

  // In this order, so that every wait that is taken off lies within the time.
  Clock::time_point start_ = Clock::now();
  Duration waited_before_ = waited();
};

}  // namespace nndyno

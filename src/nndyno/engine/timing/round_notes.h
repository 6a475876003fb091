#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/engine/timing/schedule.h"

namespace nndyno {

// What `bench` and `generate` ask of their rounds besides the times.
struct RoundExtras {
  bool yardstick = false;
  bool net_ratios = false;  // ratios leave out the time spent waiting for a core
  GateLimits awaited;
};

// What the replies of one turn tell of the machine.
class RoundNotes {
 public:
  void add(const protocol::RoundTimes& times);
  void write(const Job& job, RoundRecord& round, ProcessRecord& process) const;

 private:
  Duration held_{};
  std::int64_t runs_ = 0;
  bool waited_ = false;
  std::string build_;
  std::vector<Duration> yardsticks_;
};

}  // namespace nndyno

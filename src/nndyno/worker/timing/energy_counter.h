#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "nndyno/core/error.h"
#include "nndyno/os/energy_sensors.h"

namespace nndyno::worker {

// Follows one sensor on a thread, and adds up its energy.
class EnergyCounter {
 public:
  explicit EnergyCounter(const std::string& source);
  ~EnergyCounter();

  // Throws if any read has failed, since the sum then has a hole.
  EnergyReading read();

 private:
  void sample();

  EnergySensor sensor_;
  EnergyReading sum_;
  Clock::time_point last_;
  std::optional<Error> failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool quitting_ = false;
  std::thread thread_;
};

}  // namespace nndyno::worker

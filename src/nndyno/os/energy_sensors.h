#pragma once

#include <functional>
#include <vector>

#include "nndyno/os/energy_source.h"

namespace nndyno {

struct EnergySensor {
  EnergySource source;
  Duration period{};  // at which it must be read, to follow a current or to miss no wrap
  // The joules since the last call, given the time since then. Throws if it cannot be read.
  std::function<double(Duration)> joules;
};

// All that this machine has, best first. Each has been read once, and has its `problem` if that failed.
std::vector<EnergySensor> find_energy_sensors();

}  // namespace nndyno

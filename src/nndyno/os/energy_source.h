// What a device says of its sources of energy readings.
#pragma once

#include <string>

#include "nndyno/core/fields.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

// `package` is the CPU and whatever is built into it.
NNDYNO_ENUM(EnergyReach, board, package, nvidia_gpu)

struct EnergySource {
  std::string name;
  std::string covers;
  EnergyReach reach = EnergyReach::board;
  Duration least_turn{};               // of work, for a reading to mean something
  Duration lag{};                      // until work that has ended is all in the readings
  std::optional<std::string> problem;  // why it cannot be used, and what to do
  NNDYNO_FIELDS(name, covers, reach, least_turn, lag, problem)
};

// Both count from when the source was first read.
struct EnergyReading {
  double joules = 0;
  Duration time{};
  NNDYNO_FIELDS(joules, time)
};

}  // namespace nndyno

#pragma once

#include "nndyno/core/observer.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

// What every measurement takes: where its workers run, and how they are watched.
struct DeviceOptions {
  std::string name = "local";
  Settings environment;                        // laid over the worker's
  std::vector<std::int32_t> cpus;              // the worker's affinity; none leaves it alone
  Duration timeout = std::chrono::minutes(5);  // a worker that is silent for longer has hung
  bool offline = false;
  Observer observer;
};

// Reads "0,2-3".
std::vector<std::int32_t> parse_cpu_list(std::string_view text);

}  // namespace nndyno

#pragma once

#include "nndyno/core/observer.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

inline constexpr std::string_view kLocal = "local";

// `little` is the slowest cluster, and `big` all the others.
NNDYNO_ENUM(Cores, big, little)

// What every measurement takes: where its workers run, and how they are watched.
struct DeviceOptions {
  std::vector<std::string> names;              // local, ssh:HOST or adb[:SERIAL]; none means local
  Settings environment;                        // laid over the worker's
  std::vector<std::int32_t> cpus;              // the worker's affinity; none leaves it alone
  std::optional<Cores> cores;                  // in place of `cpus`
  Duration timeout = std::chrono::minutes(5);  // a worker that is silent for longer has hung
  std::optional<double> cool_to_c;             // wait for this temperature before a run
  Duration cool_limit = std::chrono::minutes(5);
  bool offline = false;
  Observer observer;  // with several devices it is called from several threads, but by one at a time
};

// Reads "0,2-3".
std::vector<std::int32_t> parse_cpu_list(std::string_view text);

}  // namespace nndyno

// Where a model runs: on which device, and on which target there.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nndyno/core/error.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

// What a model runs on.
struct Target {
  std::string runtime;
  std::optional<std::string> version;
  std::optional<std::string> path;         // the user's own build of the runtime
  std::optional<std::string> accelerator;  // absent for the runtime's default
  std::optional<std::string> adapter;      // the user's own adapter
  int threads = 1;
  bool fp16 = false;
  bool mmap = true;
  Settings options;                  // the runtime's own
  bool fp32 = false;                 // with neither this nor `fp16`, the runtime chooses the precision
  std::optional<std::string> label;  // what people see in its place

  bool operator==(const Target&) const = default;
};

// As a runtime or an accelerator, it stands for each that there is.
inline constexpr std::string_view kAll = "all";

// The options that every runtime has.
std::vector<Choice> common_options();

// Reads [label=]runtime[@version|@path][:accelerator][,key=value...]. A key alone means key=true, and a backslash makes
// the next character plain.
Target parse_target(std::string_view text);

// The text that parses back to this target, without its label and the options that are at their defaults.
std::string target_text(const Target& target);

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

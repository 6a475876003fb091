// What a runtime says of itself and of a compiled model. Adapters fill these in, and results store them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nndyno/core/fields.h"

namespace nndyno {

using Duration = std::chrono::nanoseconds;
using Clock = std::chrono::steady_clock;

std::string_view version();

using Settings = std::map<std::string, std::string>;

// adapter/adapter.h says what each one promises.
struct Capabilities {
  bool fixes_shapes = false;
  bool cache = false;
  bool profile = false;
  bool intermediates = false;
  bool share = false;
  bool hold = false;
  NNDYNO_FIELDS(fixes_shapes, cache, profile, intermediates, share, hold)
};

struct Choice {
  std::string name;
  std::string description;
  NNDYNO_FIELDS(name, description)
};

// Numbered as NndynoAim.
NNDYNO_ENUM(Aim, speed, rougher_speed, memory, start)

// adapter/adapter.h describes each member.
struct Tunable {
  std::string accelerator;
  std::string option;  // empty for the accelerator itself
  std::string value;
  Aim aim = Aim::speed;
  bool threaded = false;
  bool quantized = false;
  NNDYNO_FIELDS(accelerator, option, value, aim, threaded, quantized)
};

struct RuntimeInfo {
  std::string name;
  std::string version;
  std::vector<std::string> formats;
  std::vector<Choice> accelerators;  // the default comes first
  std::vector<Choice> options;       // a name that ends in ".*" takes any key under that prefix
  Capabilities capabilities;
  std::vector<Tunable> tunables;
  NNDYNO_FIELDS(name, version, formats, accelerators, options, capabilities, tunables)
};

// How much of the model the accelerator took. Numbered as NndynoDelegation.
NNDYNO_ENUM(Delegation, unknown, none, partial, full)

// How many requests a model works on at once, while others wait.
struct RequestStreams {
  std::int64_t count = 1;
  std::string option;  // of the target, that sets it
  NNDYNO_FIELDS(count, option)
};

// What the runtime really does, which need not be what it was asked to.
struct InForce {
  std::string accelerator;
  std::string precision;  // the type in which float32 operators are computed
  Delegation delegation = Delegation::unknown;
  std::optional<std::int64_t> operators;
  std::optional<std::int64_t> delegated_operators;
  std::vector<std::string> left_behind;  // the type of each operator that the accelerator did not take
  bool run_consumes_inputs = false;
  Settings settings;                // `threads`, and the runtime's own settings
  std::optional<std::string> code;  // lines that load the file `path` in this way with the runtime's own API
  std::optional<RequestStreams> streams;
  NNDYNO_FIELDS(accelerator, precision, delegation, operators, delegated_operators, left_behind, run_consumes_inputs,
                settings, code, streams)
};

// One operator's part in one run, by the runtime's own profiler.
struct OperatorTime {
  std::string name;
  std::string type;
  std::string ran_on;
  std::int64_t run = 0;
  std::optional<Duration> start_ns;  // from the start of that run
  Duration duration_ns{};
  NNDYNO_FIELDS(name, type, ran_on, run, start_ns, duration_ns)
};

}  // namespace nndyno

#pragma once

#include "nndyno/device/options.h"
#include "nndyno/device/target.h"
#include "nndyno/measure/setup/input_options.h"
#include "nndyno/measure/timing/options.h"
#include "nndyno/result/document.h"

namespace nndyno {

// The values that one thing takes in turn. The key is `shape`, an input's name or `shape.NAME`, or a dimension's name;
// in a sweep also `concurrency`, `rate` or an option of the targets.
struct Variation {
  std::string key;
  std::vector<std::string> values;
};

// What the results are held to. One that breaks a limit has the status `failed`. docs/gate.md gives the rules.
struct GateOptions {
  // A revision of the working folder's git repository. Each model is then timed in pairs against its version there.
  std::optional<std::string> against;
  // How much worse than that version, or else than the first result, each figure may be: shares, by the figures' keys.
  std::map<std::string, double> limits;
  std::optional<Duration> max_latency;
  std::optional<std::int64_t> max_memory_bytes;
  std::vector<std::string> bounds;  // on any figure, as --limit takes them: "p99_ns<=30ms"
};

struct BenchOptions {
  std::vector<std::string> models;  // files, folders, or hf:OWNER/REPO/FILE
  std::vector<Target> targets;      // none: each model's default runtime
  DeviceOptions device;
  InputOptions inputs;
  TimingOptions timing;
  bool compile_cache = false;       // also time compiling with and without the runtime's cache
  std::optional<double> tolerance;  // how far outputs may be from the first target's; absent suits the precision
  std::optional<std::string> save_outputs;  // a folder for each result's first outputs
  Traffic traffic;
  std::vector<Variation> sweeps;             // each combination of their values is a result of its own
  std::vector<Variation> cycles;             // one loaded model goes through these shapes, all of them moving together
  std::vector<std::string> sweeps_together;  // the keys of the sweeps that move with the one before them
  GateOptions gate;
  bool cold_start = false;  // also time the way to a first answer with the model out of the page cache
  bool yardstick = true;    // time a fixed workload after each round, by which `compare` cancels the machine's drift
};

// Times each model on each target. What goes wrong with one of them is in its result; only bad options are thrown.
Document bench(const BenchOptions& options);

}  // namespace nndyno

#pragma once

#include "nndyno/measure/setup/input_options.h"
#include "nndyno/measure/suite.h"

namespace nndyno {

// docs/stress.md describes each.
struct StressOptions : Selection {
  DeviceOptions device;
  InputOptions inputs;
  std::vector<Scenario> scenarios;  // none: infer
  std::int64_t threads = 4;
  std::int64_t processes = 1;
  std::optional<Duration> duration;  // of each model, target and scenario; absent: 30 s, or until `graphs` are done
  bool shared = false;
  bool compile_only = false;
  bool supported_only = false;
  bool keep_going = false;
  std::optional<bool> mmap;  // over the targets' own
  double max_slowdown = 0.5;

  std::optional<std::int64_t> graphs;
  Target reference{.runtime = "litert", .accelerator = "reference"};
  std::string save = "nndyno-findings";  // the folder for graphs that fail
};

// One result for each model, target and scenario.
Document stress(const StressOptions& options);

// Replaces this process with the worker of one job. Returns only by throwing.
[[noreturn]] void stress_in_process(const StressOptions& options);

}  // namespace nndyno

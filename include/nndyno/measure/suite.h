#pragma once

#include "nndyno/device/options.h"
#include "nndyno/device/target.h"
#include "nndyno/measure/setup/input_options.h"
#include "nndyno/result/document.h"

namespace nndyno {

// MLTS's presets. `compilation` is `repeatable` with at most 100 runs, and the compile cache.
NNDYNO_ENUM(Preset, short_, repeatable, compilation)

struct Shard {
  std::int64_t number = 1;  // from 1 to `count`
  std::int64_t count = 1;
};

// Which tests to take. docs/suite.md describes what a path may be.
struct Selection {
  std::vector<std::string> paths;
  std::optional<std::string> filter;  // a regular expression to find in the tests' names
  std::vector<Target> targets;        // none: those that the test names, or its model's default runtime
};

struct SuiteOptions : Selection {
  DeviceOptions device;
  Shard shard;
  bool list = false;  // only name the tests

  std::optional<Preset> preset;     // absent: short, but ONNX's test cases go through their inputs once
  bool complete_input_set = false;  // time one pass through the inputs instead
  std::optional<std::int64_t> max_iterations;
  std::int64_t check_every = 1;
  Duration pause{};  // between tests
  bool compile_cache = false;

  std::optional<std::string> record;  // a folder for a new suite of these tests, with the target's outputs as golden
  std::optional<Document> resume;     // its finished tests are kept

  // Called between tests with all that is known so far, marked as partial.
  std::function<void(const Document&)> checkpoint;

  InputOptions inputs;  // for the tests that bring none
};

// A mistake in a suite's file is thrown before anything runs. What goes wrong with one test is in its results.
Document suite(const SuiteOptions& options);

// Where `record` goes by default, and where a folder of models is searched for a suite.
std::string default_record_folder(const std::string& path);

// One result from those of shards, or of runs on other targets or devices.
Document merge(const std::vector<std::string>& files);

}  // namespace nndyno

// A function for each command. What goes wrong with one model is in its result; bad options are thrown.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nndyno/engine/options.h"
#include "nndyno/result/document.h"
#include "nndyno/tasks/options.h"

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

// docs/generate.md describes each.
struct GenerateOptions {
  std::vector<std::string> models;  // files, exported folders, or hf:OWNER/REPO/FILE
  std::vector<Target> targets;      // none: each model's default runtime
  DeviceOptions device;
  TimingOptions timing;  // its runs are whole generations

  // At most one of these three. With none, the prompt is 128 seeded tokens.
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_ids;    // an .npy file
  std::vector<std::int64_t> prompt_tokens;  // a result for each

  std::optional<std::int64_t> new_tokens;  // absent: 64, or for an encoder's samples as many as its decoder chooses
  std::vector<std::int64_t> depths;        // a result for each; none: 0
  std::optional<std::int64_t> capacity;    // of a cache whose size the file leaves open; absent: just enough
  std::optional<std::string> tokenizer;    // a file, its folder, or hf:OWNER/REPO
  std::uint64_t seed = 0;
  std::vector<Variation> sweeps;  // of the targets' options, `depth` or `prompt-tokens`

  // As in BenchOptions.
  GateOptions gate;
  bool cold_start = false;
  bool yardstick = true;

  InputOptions inputs;  // an encoder's samples; `tokenizer` and `seed` above hold for them too
};

// Times each language model on each target. What goes wrong with one of them is in its result.
Document generate(const GenerateOptions& options);

// Measures each model on each target. What goes wrong with one of them is in its result; bad options and a bad
// dataset are thrown.
Document eval(const EvalOptions& options);

struct ScoreOptions {
  std::string truth;
  std::vector<std::string> results;
  std::optional<double> min_accuracy;
  std::vector<std::string> bounds;  // as in EvalOptions
};

// Scores COCO result files.
Document score(const ScoreOptions& options);

// As a target's `threads`, it leaves their number to the search.
inline constexpr int kAnyThreads = 0;

// docs/tune.md describes each.
struct TuneOptions {
  // The models, the targets, the device, the samples and the limits on quality. The first model is the reference, and
  // hf:OWNER/REPO stands for its variants. The task is `lm` for a language model, whatever it says here.
  EvalOptions eval{.task = "agree"};
  std::optional<Goal> goal;           // absent: latency, or for a language model decode
  std::vector<std::int64_t> threads;  // none: the powers of 2 below the number of cores, and that
  std::optional<Duration> max_latency;
  std::optional<std::int64_t> max_memory;  // in bytes
  std::optional<Duration> max_time;

  std::optional<std::int64_t> concurrency;  // for throughput; absent: the number of cores
  std::optional<std::string> energy_source;
  std::optional<std::int64_t> prompt_tokens;
  std::optional<std::int64_t> new_tokens;
  std::optional<std::int64_t> capacity;
  std::optional<Duration> sustain;  // implies the goal `sustained`, for which it is otherwise 5 minutes

  bool quantize = false;             // the makers' quantisers add copies of the reference to the candidates
  std::vector<std::string> recipes;  // none: those that suit it
  std::optional<std::string> save;   // a folder for the chosen model
};

// Searches for the model and the target that do best within the limits. The document's `choice` is absent if none keeps
// them. A candidate that fails is a result; bad options, samples and files are thrown.
Document tune(const TuneOptions& options);

struct CompareOptions {
  // How far the machine's speed may have moved between the old runs and the new, as a share. By default it is judged
  // from the runs.
  std::optional<double> drift;

  bool allow_vanished = false;
  std::map<std::string, double> metric_limits;  // how much worse each figure may get, as a share, by its key
  std::vector<std::string> bounds;              // on any figure of the new results, as --limit takes them
};

// What changed between two sets of documents. Those of one side are repeated runs, or parts of one run. A result that
// fails the gate has the status `failed`.
Document compare(std::span<const Document> old, std::span<const Document> fresh, const CompareOptions& options = {});

// The same for files, where a folder stands for the .json files in it.
Document compare_files(const std::string& old, const std::vector<std::string>& fresh,
                       const CompareOptions& options = {});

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

struct SupportOptions : Selection {
  DeviceOptions device;
  InputOptions inputs;  // its shapes and dimensions, for the tests that bring no inputs
};

// Compiles each model on each target, and notes how much of it the accelerator takes.
Document support(const SupportOptions& options);

struct AcceleratorsOptions {
  std::vector<Target> targets;  // none: every runtime
  DeviceOptions device;
};

// Asks each runtime what it has on the device.
Document accelerators(const AcceleratorsOptions& options);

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

struct WatchOptions {
  std::vector<std::string> models;    // or suites, which bring their inputs
  std::optional<std::string> filter;  // a regular expression to find in the models' names
  std::vector<Target> targets;        // none: each model's default runtime
  DeviceOptions device;
  InputOptions inputs;
  std::int64_t input_index = 0;  // generated inputs are numbered too
  std::int64_t input_count = 1;
  std::optional<std::string> layers;  // a regular expression to find in tensors' names
};

struct DumpOptions : WatchOptions {
  std::string folder;
};

// Writes each model's intermediate tensors on each target under FOLDER/MODEL/TARGET.
Document dump(const DumpOptions& options);

// `models` holds one model for two targets, two models, or two dumps. The first side is the reference.
struct DiffOptions : WatchOptions {
  std::optional<double> atol;  // with neither, each layer's tolerance suits its type and precision
  std::optional<double> rtol;
  std::optional<std::string> extract;
  // For a float model and its quantised copy.
  bool rank_by_effect = false;      // measure the outputs' error with each quantised layer in float
  std::optional<double> max_error;  // and find few layers whose return to float brings it within this share
  std::optional<std::string> save;  // a folder for the model that has those in float
  // Draws at most this many of the samples by the seed, in place of `input_index` and `input_count`.
  std::optional<std::int64_t> most_samples;
  std::vector<std::string> bounds;  // as --limit takes them: "relative_error<=1%"
};

// Gives two results. The second has the comparison.
Document diff(const DiffOptions& options);

struct ProfileOptions {
  std::vector<std::string> models;
  std::vector<Target> targets;
  DeviceOptions device;
  InputOptions inputs;
  std::optional<std::int64_t> iterations;  // absent: as many as take a second, within limits
  std::optional<Duration> max_time;        // for the timing that gives the verdict
  std::optional<std::string> against;      // as in GateOptions
};

// Each result after the first is also timed against that one, and has the causes of the difference.
Document profile(const ProfileOptions& options);

// What each model's file says. No runtime is loaded. A source is a file, a folder, or hf:OWNER/REPO/FILE.
// Of `inputs`, only the shapes and the dimensions count.
Document inspect(const std::vector<std::string>& sources, const DeviceOptions& options = {},
                 const InputOptions& inputs = {});

// Probes the devices that the options name, or else this machine and those attached to adb. One that cannot be used
// has a fault in its record.
Document list_devices(DeviceOptions options);

// Removes all that nndyno put on each device, and nothing else. `cached_bytes` is how much that was.
Document clean_devices(const DeviceOptions& options);

// Each installed version of each runtime, and each default version that is not installed.
Document list_runtimes();

struct InstallOptions {
  std::optional<std::string> platform;         // such as linux-aarch64; absent: this machine's
  Duration timeout = DeviceOptions().timeout;  // for a download that is silent
  Observer observer;
};

// `runtime` is NAME or NAME@VERSION, where 1.24 stands for the newest 1.24.x. One that is in the cache is only found.
RuntimeListing install_runtime(const std::string& runtime, const InstallOptions& options = {});

// Removes every version that matches, and gives them.
std::vector<RuntimeListing> remove_runtime(const std::string& runtime, const InstallOptions& options = {});

}  // namespace nndyno

// What every command returns, its JSON, and whether it passed. docs/result.schema.json describes each key.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/result/costs.h"

namespace nndyno {

NNDYNO_ENUM(Status, ok, failed, unsupported, wrong_output, leaked, hung, crashed, skipped, interrupted, disconnected)

// The run ended before this result did, through no fault of the model or the runtime.
inline bool cut_short(Status status) { return status == Status::interrupted || status == Status::disconnected; }

enum class Doubt;

struct Warning {
  Warning() = default;
  Warning(Doubt kind, std::string text, std::map<std::string, double> numbers = {});
  bool is(Doubt kind) const;

  std::string code;
  std::string message;
  std::map<std::string, double> figures;
  std::optional<std::string>
      unused;  // an input flag that does not fit the model, and why: the same for every such model
  NNDYNO_FIELDS(code, message, figures, unused)
};

struct FileRecord {
  std::string name;  // from the model's folder
  std::string sha256;
  std::int64_t size_bytes = 0;
  NNDYNO_FIELDS(name, sha256, size_bytes)
};

// The layers that `tune --quantize` returned to float.
struct FloatLayers {
  std::int64_t count = 0;
  std::int64_t of = 0;               // that the recipe quantises
  std::vector<std::string> exclude;  // their names for the quantiser
  std::int64_t trials = 0;           // these two are of the whole search for them
  Duration search_ns{};
  NNDYNO_FIELDS(count, of, exclude, trials, search_ns)
};

// The hash and the size cover the weights that lie beside the model's file too.
struct ModelRecord {
  std::string source;  // as the user named it
  std::optional<std::string> format;
  std::optional<std::string> sha256;
  std::optional<std::int64_t> size_bytes;
  std::optional<std::vector<FileRecord>> files;     // if there are several, with the model's own first
  std::optional<std::vector<std::string>> parts;    // the sources of its encoder and its decoder
  std::optional<std::vector<std::string>> recipes;  // by which `tune --quantize` made it from `source`
  std::optional<FloatLayers> float_layers;
  NNDYNO_FIELDS(source, format, sha256, size_bytes, files, parts, recipes, float_layers)
};

struct RuntimeRecord {
  std::string name;
  std::string version;
  std::int32_t threads = 1;
  bool fp16 = false;
  bool mmap = true;
  std::optional<std::string> files_sha256;  // of the libraries and the weights that the target names
  std::optional<bool> fp32;  // true, though `target` lacks it, in the releases in which every target had it
  NNDYNO_FIELDS(name, version, threads, fp16, mmap, files_sha256, fp32)
};

struct OutputCheck {
  std::string output;
  bool passed = false;
  TensorError error;
  std::optional<double> max_steps;  // of a quantised output
  NNDYNO_FIELDS(output, passed, error, max_steps)
};

// One model on one target and one device.
struct Result {
  std::string name;
  std::string target;
  std::string device;
  Status status = Status::ok;
  std::optional<std::string> reason;  // why the status is not ok
  std::optional<Fault> fault;
  std::vector<Warning> warnings;
  ModelRecord model;
  std::optional<RuntimeRecord> runtime;
  std::optional<InForce> in_force;
  std::optional<std::vector<TensorInfo>> inputs;
  std::optional<std::vector<TensorInfo>> outputs;
  std::optional<Latency> latency;
  std::optional<Comparison> comparison;
  std::optional<Costs> costs;
  std::optional<std::vector<OutputCheck>> output_checks;
  std::optional<std::map<std::string, double>> metrics;
  std::optional<std::vector<ProcessRecord>> processes;
  std::optional<TestRecord> test;
  std::optional<StressRecord> stress;
  std::optional<CacheRecord> cache;
  std::optional<Support> support;
  std::optional<RuntimeInfo> offers;
  std::optional<ModelSummary> summary;
  std::optional<DumpRecord> dump;
  std::optional<Culprit> culprit;
  std::optional<LayerDiff> diff;
  std::optional<Profile> profile;
  std::optional<EvalRecord> evaluation;
  std::optional<Change> change;
  std::optional<Point> point;
  std::optional<Throughput> throughput;
  std::optional<std::vector<ShapeRecord>> cycle;
  std::optional<SampleRecord> samples;
  std::optional<Energy> energy;
  std::optional<Generation> generation;
  std::optional<CandidateRecord> candidate;
  std::optional<std::vector<LimitCheck>> limits;
  std::optional<Sustained> sustained;
  std::optional<PartsRecord> parts;
  std::optional<std::string> label;  // of its target
  std::optional<Work> work;
  std::optional<Explanation> explanation;
  NNDYNO_FIELDS(name, target, device, status, reason, fault, warnings, model, runtime, in_force, inputs, outputs,
                latency, comparison, costs, output_checks, metrics, processes, test, stress, cache, support, offers,
                summary, dump, culprit, diff, profile, evaluation, change, point, throughput, cycle, samples, energy,
                generation, candidate, limits, sustained, parts, label, work, explanation)

  const std::string& model_name() const { return point ? point->model : name; }

  // Sets the status, the reason and the fault.
  void fail(const Error& error);
  // The same with no fault, for a check that failed or could not be made. An earlier reason is kept.
  void fail_check(const std::string& why);
  // Sets the status and the reason alone.
  void end_as(Status ending, std::string why);
  // It failed, but only because a limit could not be judged.
  bool cannot_tell() const;
};

// The connection to another device.
struct LinkRecord {
  Duration round_trip_ns{};
  std::uint64_t sent_bytes = 0;       // of the files that the device lacked
  std::string folder;                 // where it keeps them
  std::optional<std::string> serial;  // by which adb chose it, from the device's name or from ANDROID_SERIAL
  NNDYNO_FIELDS(round_trip_ns, sent_bytes, folder, serial)
};

struct DeviceRecord {
  std::string name;
  Machine before;
  std::optional<Machine> after;
  std::optional<std::string> platform;
  std::optional<LinkRecord> link;
  std::optional<Fault> fault;                 // why nothing ran there; `before` is then empty
  std::optional<Stop> stop;                   // in place of the document's, when there are several devices
  std::optional<std::uint64_t> cached_bytes;  // from `devices`
  NNDYNO_FIELDS(name, before, after, platform, link, fault, stop, cached_bytes)
};

struct RuntimeListing {
  std::string name;
  std::string version;
  std::string architecture;
  std::vector<std::string> formats;
  bool default_ = false;
  std::optional<std::string> folder;  // absent if it is not installed
  NNDYNO_FIELDS(name, version, architecture, formats, default_, folder)
};

struct Document {
  static constexpr std::int32_t kSchema = 1;

  std::int32_t schema = kSchema;
  std::string command;
  std::string nndyno_version;
  std::string started;   // UTC, as 2026-01-31T12:00:00Z
  bool partial = false;  // interrupted, a worker crashed or hung, or a device was lost
  Settings settings;     // the options that shaped the measurement, the seed among them
  std::vector<DeviceRecord> devices;
  std::optional<Stop> stop;
  std::vector<Warning> warnings;
  std::vector<Result> results;
  std::optional<std::vector<Speedup>> speedups;
  std::optional<std::vector<RuntimeListing>> runtimes;
  std::optional<Recommendation> choice;
  std::optional<SearchRecord> search;
  NNDYNO_FIELDS(schema, command, nndyno_version, started, partial, settings, devices, stop, warnings, results, speedups,
                runtimes, choice, search)
};

std::string to_json(const Document& document);
std::string to_compact_json(const Document& document);

// Errors name the file.
Document read_document(const std::filesystem::path& file);

// 0: all is well. 1: a check failed. 2: bad input. 3: a runtime or a device failed. 130: interrupted.
int exit_status(ErrorKind kind);
int exit_status(const Result& result);
int exit_status(const Document& document);

// Whether all that was asked for was checked, and held.
inline bool passed(const Document& document) { return exit_status(document) == 0; }

}  // namespace nndyno

// The parts of a result that say whether the answers were right. docs/result.schema.json describes each key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/records.h"

namespace nndyno {

NNDYNO_ENUM(AccuracyVerdict, inconclusive, better, worse)

struct ClassAccuracy {
  std::string name;
  std::int64_t count = 0;
  double value = 0;
  std::optional<std::vector<double>> precision_50;
  NNDYNO_FIELDS(name, count, value, precision_50)
};

struct Confusion {
  std::string truth;
  std::string answer;
  std::int64_t count = 0;
  NNDYNO_FIELDS(truth, answer, count)
};

struct Flip {
  std::string image;
  std::optional<std::string> truth;
  std::string baseline;
  std::string answer;
  std::optional<std::string> thumbnail;  // a JPEG file, in Base64
  NNDYNO_FIELDS(image, truth, baseline, answer, thumbnail)
};

struct WorstSample {
  std::string sample;
  double value = 0;
  std::optional<std::string> truth;
  std::optional<std::string> answer;
  std::optional<std::string> thumbnail;  // a JPEG file, in Base64
  NNDYNO_FIELDS(sample, value, truth, answer, thumbnail)
};

struct WorstSamples {
  std::string figure;  // what each one's value is
  std::vector<WorstSample> samples;
  NNDYNO_FIELDS(figure, samples)
};

// Against the first result, on the images that count for both.
struct AccuracyComparison {
  std::int64_t images = 0;
  std::optional<double> difference;
  std::optional<Bounds> interval;
  std::optional<double> p_value;
  std::optional<AccuracyVerdict> verdict;
  std::optional<std::int64_t> gained;
  std::optional<std::int64_t> lost;
  std::int64_t flip_count = 0;
  std::vector<Flip> flips;
  std::optional<std::int64_t> baseline;    // its place in `results`
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(images, difference, interval, p_value, verdict, gained, lost, flip_count, flips, baseline, cannot_tell)
};

struct PreprocessTrial {
  std::string flags;
  double value = 0;
  NNDYNO_FIELDS(flags, value)
};

struct PreprocessCheck {
  std::int64_t images = 0;
  double current = 0;
  std::vector<PreprocessTrial> trials;  // best first
  bool clearly_better = false;          // the first of them
  NNDYNO_FIELDS(images, current, trials, clearly_better)
};

struct EvalRecord {
  std::string task = "classify";
  std::int64_t images = 0;
  std::int64_t reached = 0;
  std::vector<std::string> broken;
  std::optional<Duration> budget_ns;
  std::optional<Duration> spent_ns;
  std::optional<Preprocess> preprocess;
  std::optional<std::int64_t> label_offset;
  std::map<std::string, Bounds> intervals;
  std::vector<ClassAccuracy> classes;  // worst first
  std::vector<Confusion> confusions;
  std::optional<std::vector<double>> precision_50;
  std::optional<std::vector<double>> precision_75;
  std::optional<AccuracyComparison> comparison;
  std::optional<bool> pareto;
  std::optional<PreprocessCheck> check;
  // These let `compare` pair it with a later run on the same images.
  std::optional<std::string> images_hash;
  std::optional<std::string> right;              // a 1 or a 0 for each image
  std::optional<std::vector<double>> jackknife;  // AP without each group of images in turn
  std::int64_t left_out = 0;                     // images, rows of the truth and folders that no figure counts
  std::optional<std::string> output;             // which of several was scored
  std::optional<std::string> ranked_by;
  std::optional<std::string> data_hash;  // of the samples' contents, the truth and the labels
  std::optional<WorstSamples> worst;
  std::optional<std::string> reading;  // how the outputs were read: a detector's head, or an encoder's pooling
  std::optional<bool> stands_in;       // there was no truth, and its answers stood in for one
  NNDYNO_FIELDS(task, images, reached, broken, budget_ns, spent_ns, preprocess, label_offset, intervals, classes,
                confusions, precision_50, precision_75, comparison, pareto, check, images_hash, right, jackknife,
                left_out, output, ranked_by, data_hash, worst, reading, stands_in)

  // The key in `metrics` by which results are ranked and gated.
  std::string headline() const { return ranked_by.value_or("top_1"); }
};

NNDYNO_ENUM(SampleKind, generated, arrays, images, text, audio)

// The timed samples whose sizes lie in one range.
struct SizeLatency {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t samples = 0;
  double mean_ns = 0;
  NNDYNO_FIELDS(least, most, samples, mean_ns)
};

struct SampleRecord {
  SampleKind kind = SampleKind::generated;
  std::int64_t count = 1;
  std::int64_t used = 1;
  std::int64_t broken = 0;
  std::int64_t batch = 1;
  std::optional<bool> fixed_shapes;
  std::optional<Preprocess> preprocess;
  std::optional<std::string> preparation;  // of text or audio, in words
  std::optional<std::string> size_of;      // the input whose elements are a sample's size
  std::optional<std::vector<SizeLatency>> by_size;
  std::optional<double> chunk_ns;  // of the audio that is new in each run of a stream
  NNDYNO_FIELDS(kind, count, used, broken, batch, fixed_shapes, preprocess, preparation, size_of, by_size, chunk_ns)
};

NNDYNO_ENUM(Ruling, kept, broken, cannot_tell)

struct LimitCheck {
  std::string limit;   // as a flag
  std::string figure;  // its key
  Ruling ruling = Ruling::cannot_tell;
  std::string why;  // a sentence
  std::optional<double> value;
  std::optional<Bounds> interval;
  std::optional<bool> open;  // true if the interval lies on both sides of the limit, or else absent
  std::optional<std::int64_t> samples_to_settle;  // if it is open, and some number would
  std::optional<std::string> doubt;               // the code of the warning that voids it
  NNDYNO_FIELDS(limit, figure, ruling, why, value, interval, open, samples_to_settle, doubt)
};

struct DumpRecord {
  std::string folder;
  std::int64_t layers = 0;
  std::int64_t runs = 0;
  std::int64_t bytes = 0;
  NNDYNO_FIELDS(folder, layers, runs, bytes)
};

struct LayerRecord {
  std::string node;
  std::string type;
  TensorInfo reference;
  TensorInfo candidate;
  std::optional<std::string> mismatch;  // why the two cannot be compared
  LayerTolerance tolerance;
  LayerError total;               // with all that it inherits
  std::optional<LayerError> own;  // run alone, on the reference's inputs
  bool at_fault = false;
  std::optional<ErrorPicture> picture;  // of the total error
  std::optional<std::string> module_;   // PyTorch's name for it
  NNDYNO_FIELDS(node, type, reference, candidate, mismatch, tolerance, total, own, at_fault, picture, module_)
};

// How a culprit was found: by running each layer alone, by running ever shorter stretches unwatched, or, where nothing
// can be run, by where the error first leaps.
NNDYNO_ENUM(Evidence, isolated, bisected, estimated)

struct Culprit {
  std::string node;
  std::string tensor;
  std::string type;
  Evidence evidence = Evidence::isolated;
  std::vector<std::string> together_with;  // the earlier nodes without which it is right
  std::optional<LayerError> error;
  NNDYNO_FIELDS(node, tensor, type, evidence, together_with, error)
};

struct Extract {
  std::string model;
  std::optional<std::string> reference_model;
  std::vector<std::string> inputs;
  std::string expected;
  std::int64_t operators = 0;
  bool reproduces = false;
  NNDYNO_FIELDS(model, reference_model, inputs, expected, operators, reproduces)
};

// A quantised layer, and what its return to float does to the outputs.
struct LayerEffect {
  std::string node;
  std::string type;
  std::optional<std::string> module_;
  std::vector<std::string> exclude;   // its names for the quantiser; none if a node has no name
  std::optional<std::int64_t> layer;  // its place in LayerDiff::layers
  std::int64_t weights = 0;
  double error = 0;   // of the outputs, with only this layer in float
  double effect = 0;  // by how much that is less than the model's
  bool keep_float = false;
  NNDYNO_FIELDS(node, type, module_, exclude, layer, weights, error, effect, keep_float)
};

// The layers whose return to float meets a limit.
struct FloatSet {
  double max_error = 0;
  bool met = false;
  std::vector<std::string> exclude;
  std::optional<double> error;       // measured with all of them in float together
  std::optional<std::string> saved;  // the model that was measured so
  NNDYNO_FIELDS(max_error, met, exclude, error, saved)
};

// Each error is the outputs' relative error, as a mean over the samples.
struct Effects {
  std::int64_t samples = 0;
  std::int64_t trials = 0;  // how many mixed models were run
  double error = 0;
  double all_float_error = 0;
  std::vector<LayerEffect> layers;  // the most harmful first
  std::optional<FloatSet> keep_float;
  std::optional<std::int64_t> ranked_samples;  // if the layers' figures are of only the first so many
  std::optional<double> ranked_error;          // the model's, over those
  NNDYNO_FIELDS(samples, trials, error, all_float_error, layers, keep_float, ranked_samples, ranked_error)
};

// Of the run in which the two sides differed most.
struct LayerDiff {
  std::int64_t runs = 0;
  std::int64_t input = 0;
  std::int64_t step = 0;
  std::vector<LayerRecord> outputs;  // with nothing else watched, unless the sides are dumps
  std::vector<LayerRecord> layers;
  std::vector<std::int64_t> ranking;  // places in `layers`, the worst first
  std::vector<std::string> only_in_reference;
  std::vector<std::string> only_in_candidate;
  std::optional<bool> changed_by_watching;
  std::optional<Extract> extract;
  std::vector<std::string> not_compared;  // runs, tensors and outputs that the verdict needs, and one side lacks
  std::optional<Effects> effects;         // over all the runs
  NNDYNO_FIELDS(runs, input, step, outputs, layers, ranking, only_in_reference, only_in_candidate, changed_by_watching,
                extract, not_compared, effects)
};

// One node of a model's graph. A count that is not known is absent.
struct LayerWork {
  std::string node;
  std::string type;
  std::string tensor;  // its first output
  std::optional<std::int64_t> macs;
  std::optional<std::int64_t> bytes;
  NNDYNO_FIELDS(node, type, tensor, macs, bytes)
};

// What one run computes and moves, by the model's file.
struct Work {
  std::vector<TensorInfo> inputs;
  std::int64_t macs = 0;
  std::int64_t bytes = 0;
  std::int64_t layers_without_macs = 0;  // which the totals leave out
  std::int64_t layers_without_bytes = 0;
  std::vector<LayerWork> layers;
  NNDYNO_FIELDS(inputs, macs, bytes, layers_without_macs, layers_without_bytes, layers)
};

// An operator, or all those of one type.
struct OperatorCost {
  std::optional<std::string> name;
  std::string type;
  std::string ran_on;
  double calls = 0;
  double mean_ns = 0;
  double share = 0;
  std::optional<double> median_ns;     // of a type: the sum of its operators'
  std::optional<double> median_share;  // of Profile::typical_ns
  std::optional<std::string> node;     // the layer that it stands for
  std::optional<std::int64_t> macs;
  std::optional<std::int64_t> bytes;
  std::optional<double> macs_per_second;
  std::optional<double> bytes_per_second;
  NNDYNO_FIELDS(name, type, ran_on, calls, mean_ns, share, median_ns, median_share, node, macs, bytes, macs_per_second,
                bytes_per_second)
};

struct Profile {
  std::int64_t runs = 0;
  double mean_ns = 0;  // of a profiled run, by our clock
  double unaccounted_ns = 0;
  double unprofiled_median_ns = 0;
  double overhead = 0;                  // what profiling added, as a share
  std::vector<OperatorCost> operators;  // in the order in which they ran
  std::vector<OperatorCost> types;      // the costliest first
  Duration timeline_ns{};
  std::vector<OperatorTime> timeline;  // the run of median length
  std::optional<double> typical_ns;    // the sum of the operators' medians and of the next
  std::optional<double> median_unaccounted_ns;
  NNDYNO_FIELDS(runs, mean_ns, unaccounted_ns, unprofiled_median_ns, overhead, operators, types, timeline_ns, timeline,
                typical_ns, median_unaccounted_ns)
};

// Those that add time, and then their opposites in the same order.
// clang-format off
NNDYNO_ENUM(CauseKind, left_in_float, fell_back, conversions, weights_dequantized, lost_fusion, slow_kernel, more_work,
            fewer_threads, slower_layers,
            in_integers, delegated, fewer_conversions, weights_ready, fused, fast_kernel, less_work, more_threads,
            faster_layers)
// clang-format on

// One reason why a result's time is not its baseline's.
struct TimeCause {
  CauseKind kind = CauseKind::slower_layers;
  double added_ns = 0;  // below 0 if it saves time
  Bounds interval;
  std::optional<double> missed_ns;  // what integers would have saved besides, judging by the layers that run in them
  std::optional<Bounds> missed_interval;
  std::int64_t operators = 0;
  std::int64_t baseline_operators = 0;
  std::vector<std::string> types;  // the costliest first
  std::vector<std::string> baseline_types;
  std::vector<std::string> layers;      // the few that changed most
  std::optional<std::string> products;  // convolution or matrix_product, if all its operators are that
  std::optional<std::int64_t> out_of;   // the number of those in the model
  std::optional<std::int64_t> added_macs;
  std::optional<std::string> ran_on;  // after a fallback
  NNDYNO_FIELDS(kind, added_ns, interval, missed_ns, missed_interval, operators, baseline_operators, types,
                baseline_types, layers, products, out_of, added_macs, ran_on)

  double cost_ns() const { return added_ns + missed_ns.value_or(0); }
};

// Of the result's comparison. docs/profile.md gives the method.
struct Explanation {
  double difference_ns = 0;  // without a profiler
  std::optional<Bounds> interval;
  std::vector<TimeCause> causes;  // the main one first
  double unexplained_ns = 0;
  std::optional<Bounds> unexplained_interval;
  std::int64_t processes = 0;              // in which each side was profiled
  std::optional<std::string> cannot_tell;  // why no cause was looked for
  NNDYNO_FIELDS(difference_ns, interval, causes, unexplained_ns, unexplained_interval, processes, cannot_tell)
};

struct TestRecord {
  std::int64_t index = 0;  // the test's place in the whole suite, whatever the shard
  std::string file;
  std::string target;  // as it was asked for
  std::optional<double> baseline_ns;
  std::int64_t inputs = 0;        // sequences or images
  std::int64_t checked_runs = 0;  // of those that were timed
  std::vector<std::string> problems;
  std::optional<std::string> data_sha256;  // of its entry in the suite, and of each file that it reads but the model
  NNDYNO_FIELDS(index, file, target, baseline_ns, inputs, checked_runs, problems, data_sha256)
};

// A target's speed-up over the baselines.
struct Speedup {
  std::string target;
  std::string device;
  double geometric_mean = 0;
  std::optional<double> low;
  std::optional<double> high;
  std::vector<std::string> tests;
  NNDYNO_FIELDS(target, device, geometric_mean, low, high, tests)
};

// Each time is one compilation, in a fresh process.
struct CacheRecord {
  std::optional<std::string> unavailable;  // why there is no cache
  std::int64_t size_bytes = 0;
  std::vector<Duration> without_ns;
  std::vector<Duration> saving_ns;
  std::vector<Duration> cached_ns;
  std::optional<bool> same_outputs;
  NNDYNO_FIELDS(unavailable, size_bytes, without_ns, saving_ns, cached_ns, same_outputs)
};

NNDYNO_ENUM(Support, full, partial, unsupported, driver_failed, crashed, unknown)

NNDYNO_ENUM(Scenario, infer, compile, kill, degrade, leak, random)

// The workers at one moment, added up.
struct Reading {
  Duration at_ns{};
  std::int64_t iterations = 0;
  double per_second = 0;             // since the reading before
  std::optional<double> latency_ns;  // the mean, likewise
  std::int64_t resident_bytes = 0;
  std::int64_t heap_bytes = 0;
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
  std::optional<double> temperature_c;
  std::optional<std::int64_t> device_bytes;
  NNDYNO_FIELDS(at_ns, iterations, per_second, latency_ns, resident_bytes, heap_bytes, descriptors, threads,
                temperature_c, device_bytes)
};

struct Leak {
  std::string of;  // the member of Reading that grows
  double per_iteration = 0;
  NNDYNO_FIELDS(of, per_iteration)
};

// The first of `count` failures that are alike.
struct StressFinding {
  std::string status;
  std::string reason;
  std::optional<Fault> fault;
  std::int64_t count = 1;
  std::string repeat;
  std::optional<std::string> saved;
  std::optional<Duration> at_ns;  // on the timeline
  NNDYNO_FIELDS(status, reason, fault, count, repeat, saved, at_ns)
};

struct StressRecord {
  Scenario scenario = Scenario::infer;
  std::int64_t threads = 1;
  std::int64_t processes = 1;
  bool shared = false;
  Duration duration_ns{};
  std::int64_t iterations = 0;
  std::int64_t checked = 0;
  std::int64_t declined = 0;
  std::int64_t kills = 0;
  std::optional<double> per_second;
  std::optional<double> latency_ns;
  std::optional<double> slowdown;
  std::optional<Leak> leak;
  std::vector<StressFinding> findings;
  std::vector<Reading> timeline;
  NNDYNO_FIELDS(scenario, threads, processes, shared, duration_ns, iterations, checked, declined, kills, per_second,
                latency_ns, slowdown, leak, findings, timeline)
};

}  // namespace nndyno

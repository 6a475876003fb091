// The parts of a result that dump, diff and profile fill in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/metrics/layer_error.h"

namespace nndyno {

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
  double effect = 0;  // by how much that is less than Effects::error
  bool keep_float = false;
  NNDYNO_FIELDS(node, type, module_, exclude, layer, weights, error, effect, keep_float)
};

// The layers whose return to float meets a limit.
struct FloatSet {
  double max_error = 0;
  bool met = false;
  std::vector<std::string> exclude;
  std::optional<double> error;  // measured with all of them in float together
  NNDYNO_FIELDS(max_error, met, exclude, error)
};

// Each error is the outputs' relative error, as a mean over the samples.
struct Effects {
  std::int64_t samples = 0;
  std::int64_t trials = 0;  // how many mixed models were run
  double error = 0;
  double all_float_error = 0;
  std::vector<LayerEffect> layers;  // the most harmful first
  std::optional<FloatSet> keep_float;
  NNDYNO_FIELDS(samples, trials, error, all_float_error, layers, keep_float)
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
  NNDYNO_FIELDS(name, type, ran_on, calls, mean_ns, share, median_ns, median_share)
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

}  // namespace nndyno

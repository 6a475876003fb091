#pragma once

#include "nndyno/agreement/policy.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/layers/layer.h"

namespace nndyno::layers {

using agreement::Reach;

// Compares the two sides' tensors, allowing for the arithmetic that each used.
class LayerComparer {
 public:
  LayerComparer(const Side& reference, const Side& candidate, const DiffOptions& options, const Filter& wanted);

  const std::vector<Pair>& pairs() const { return pairing_.pairs; }
  const Pairing& pairing() const { return pairing_; }

  // Outputs are paired even where --layers leaves them out.
  bool asked_for(const Pair& pair) const;

  // Says which outputs either side lacks.
  std::vector<std::string> output_gaps() const;

  // Whether both sides compute in float32 throughout, so that rounding hardly adds up.
  bool exact() const;

  // How many bits of a float32's fraction the less precise side keeps, unless that is all.
  std::optional<int> fraction_bits() const;

  // `total` holds the error. A side that gave no tensor has a null one.
  LayerRecord compare(const Pair& pair, const Tensor* reference, const Tensor* candidate, Reach reach,
                      bool draw = false) const;

  // Adds the outputs that are no layers.
  void compare_constants(const std::vector<Tensor>& reference, const std::vector<Tensor>& candidate,
                         LayerDiff& diff) const;

  // A tensor of one side in the layout, type and quantisation of the other's. Absent if their shapes disagree.
  std::optional<Tensor> as_candidate(const Tensor& tensor, const TensorInfo& like) const;
  std::optional<Tensor> as_reference(const Tensor& tensor, const TensorInfo& like) const;

  // Without running anything, marks the layers whose error is far beyond what they inherit.
  void estimate_faults(std::vector<LayerRecord>& layers) const;

  // Where the outputs differ and no layer is at fault: names the one that magnifies what it inherits into most of their
  // error, if there is one.
  std::optional<Culprit> find_magnifier(LayerDiff& diff) const;

 private:
  std::vector<double> inherited_errors(const std::vector<LayerRecord>& layers) const;
  void weigh_parts(const Pair& pair, const Tensor& reference, const Tensor& candidate, LayerRecord& record) const;
  std::optional<LayerTolerance> given_tolerance() const;
  LayerTolerance tolerance(const Pair& pair, DType reference, DType candidate, Reach reach) const;

  const Side& reference_;
  const Side& candidate_;
  const DiffOptions& options_;
  Filter wanted_;
  Pairing pairing_;
};

// Whether one side's outputs differ, by more than rounding, from those of its run with the layers exposed.
bool changed_by_watching(const Tensors& unwatched, const Tensors& watched, const Side& side);

bool all_pass(const std::vector<LayerRecord>& records);

// Orders the runs of a comparison: one whose outputs fail is worse than any other, and then the largest error counts,
// first of a layer that fails and then of an output.
std::tuple<bool, double, double> badness(const LayerDiff& diff);

// Ranks the layers, and names the worst that is at fault.
std::optional<Culprit> rank_layers(LayerDiff& diff, Evidence evidence);

// Stores the comparison, and gives the result its status.
void conclude(Result& result, LayerDiff diff, std::optional<Culprit> culprit, const LayerComparer& comparer);

// For a result that has its comparison.
void fail_if_incomplete(Result& result);

}  // namespace nndyno::layers

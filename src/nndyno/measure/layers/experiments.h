// Running parts of two models on the same values, to see which part makes them differ.
#pragma once

#include <array>

#include "nndyno/measure/layers/comparer.h"
#include "nndyno/measure/layers/watched_model.h"

namespace nndyno::layers {

// The pairs from `first` to `last`, run together.
struct Span {
  std::size_t first = 0;
  std::size_t last = 0;
};

// Where bisection ended.
struct Finding {
  Span span;
  std::vector<std::size_t> members;  // the pairs of the span that lead to its last
  LayerRecord record;
};

class Experiments {
 public:
  // `steps` has the reference's tensors in each step of a sequence, up to the one that `layers` compares.
  Experiments(WatchedModel& reference, WatchedModel& candidate, const LayerComparer& comparer,
              const std::vector<LayerRecord>& layers, std::vector<Feed> steps,
              const std::vector<std::vector<Tensor>>& candidate_inputs);

  // Runs every layer alone, all in one model, and notes each one's own error.
  void isolate(std::vector<LayerRecord>& layers);

  // The shortest span that goes wrong with only its ends watched.
  std::optional<Finding> bisect();

  // Saves the span's last layer with what leads to it in the span, and its data in a folder beside it.
  Extract extract(Span span, const Path& file);

 private:
  enum Which { kReference, kCandidate };

  Part part_of(Which side, const std::vector<std::size_t>& outputs, std::size_t fed_before) const;
  Tensors run(Which side, const Part& part);
  LayerRecord compare(std::size_t pair, const Tensors& reference, const Tensors& candidate, Reach reach) const;
  std::optional<Finding> first_wrong(std::size_t first, const std::vector<std::size_t>& outputs);
  std::vector<std::size_t> needed_after(std::size_t last) const;
  std::size_t layer_of(Which side, std::size_t pair) const;

  std::array<WatchedModel*, 2> models_;
  const LayerComparer& comparer_;
  std::array<std::vector<Feed>, 2> feeds_;
  std::vector<bool> fed_;  // by pair
  bool rounded_ = false;   // the values that are fed are not quite those that the reference computed
};

// The folder that goes with an extracted model.
Path data_folder_of(const Path& extracted);

}  // namespace nndyno::layers

// The samples on which copies are calibrated and their layers chosen. No candidate may be judged on them.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/order.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

struct FittingSamples {
  std::vector<std::vector<Tensor>> inputs;
  std::vector<SampleKey> keys;
  std::optional<std::string> logits;  // a language model's one output that counts
};

// Throws if the scale of the images' values would be a guess.
void refuse_guessed_scale(const Job& reference, const EvalOptions& options, Device& device);

// Some of the samples as `part` takes them, prepared as the task prepares them for `reference`. Throws if there are
// too few, or if they cannot be run one by one.
FittingSamples fitting_samples(const Model& part, const Job& reference, const EvalOptions& options, Device& device);

// As the quantisers' scripts read them.
void write_calibration(const Path& folder, const FittingSamples& samples);

}  // namespace nndyno

// What each quantised layer does to the outputs, found by running the model with that layer in float.
#pragma once

#include "nndyno/formats/mixer.h"
#include "nndyno/measure/layers/watched_model.h"

namespace nndyno::layers {

// Adds the effects to the candidate's diff. With --max-error, its status becomes that of the search.
// `expected` has the reference's outputs for each sample.
void add_effects(const Mixer& mixer, const Model& reference, std::vector<Tensors> expected, WatchedModel& candidate,
                 const DiffOptions& options, Device& device);

}  // namespace nndyno::layers

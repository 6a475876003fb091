// What each quantised layer does to the outputs, found by running the model with that layer in float.
#pragma once

#include "nndyno/formats/mixer.h"
#include "nndyno/measure/layers/watched_model.h"

namespace nndyno::layers {

// Throws bad_input, with the cause, unless the first model's layers can be put into the second.
std::unique_ptr<Mixer> open_mixer(const Model& reference, const Model& candidate);

// Adds the effects to the candidate's diff. With `max_error`, its status becomes that of the search.
// `expected` has the reference's outputs for each sample.
void add_effects(const Mixer& mixer, const WatchedModel& reference, const std::vector<Tensors>& expected,
                 WatchedModel& candidate, std::optional<double> max_error, const Observer& observer);

}  // namespace nndyno::layers

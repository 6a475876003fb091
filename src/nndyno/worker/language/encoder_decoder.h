#pragma once

#include "nndyno/worker/loaded.h"

namespace nndyno::worker {

// An encoder with its decoder comes back as one model, so that every way of running and timing serves it. A run takes
// a wave or the encoder's inputs, and gives the tokens, from the prefix to the end.
std::unique_ptr<LoadedModel> load_model(const LoadedRuntime& runtime, const protocol::Load& load);

}  // namespace nndyno::worker

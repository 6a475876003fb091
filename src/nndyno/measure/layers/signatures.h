// A model with several signatures or methods is several functions, and diff owes an answer for each.
#pragma once

#include <functional>

#include "nndyno/engine/plan.h"

namespace nndyno::layers {

// The one that the job's target names, or else that its runtime chose. Empty for the file's first.
std::string signature_of(const Job& job);

// That signature's, as the file declares them.
std::vector<TensorInfo> declared_inputs(const Job& job);

// Calls `compare` for each signature that both sides can run, or once if a target names one. Leaves the worst results
// in the jobs; any signature that was left out is named there, and fails them. Returns the names of those that were
// compared.
std::vector<std::string> compare_each_signature(Job& reference, Job& candidate, Device& device,
                                                const std::function<void(Job& reference, Job& candidate)>& compare);

}  // namespace nndyno::layers

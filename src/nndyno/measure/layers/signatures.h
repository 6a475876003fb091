// A model with several signatures or methods is several functions, and diff owes an answer for each.
#pragma once

#include <functional>

#include "nndyno/engine/signatures.h"

namespace nndyno::layers {

// Calls `compare` for each signature that both sides can run, or once if a target names one. Leaves the worst results
// in the jobs; any signature that was left out is named there, and fails them. Returns the names of those that were
// compared.
std::vector<std::string> compare_each_signature(Job& reference, Job& candidate, Device& device,
                                                const std::function<void(Job& reference, Job& candidate)>& compare);

}  // namespace nndyno::layers

#pragma once

#include "nndyno/measure/commands.h"

namespace nndyno::layers {

// Compares the two dumps that the options name, holding one pair of tensors at a time.
// Whether the options name two dumps, and not models.
bool compares_dumps(const DiffOptions& options);

Document diff_dumps(const DiffOptions& options);

}  // namespace nndyno::layers

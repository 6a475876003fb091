#pragma once

#include "nndyno/measure/layers.h"

namespace nndyno::layers {

// Compares the two dumps that the options name, holding one pair of tensors at a time.
Document diff_dumps(const DiffOptions& options);

}  // namespace nndyno::layers

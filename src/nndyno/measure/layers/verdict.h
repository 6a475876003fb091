#pragma once

#include "nndyno/measure/commands.h"

namespace nndyno::layers {

// Throws for a limit on a figure that diff does not measure.
void check_bounds(const DiffOptions& options);

// Holds the candidate to the limits, and takes back a pass that a doubt voids.
void judge_diff(Document& document, const DiffOptions& options);

}  // namespace nndyno::layers

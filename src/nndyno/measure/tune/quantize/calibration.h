#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/order.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

// Writes some of the samples into `folder` as `part` takes them, prepared as the task prepares them for `reference`.
// Returns those, on which no candidate may be judged. Throws if they cannot calibrate it.
std::vector<SampleKey> write_calibration(const Path& folder, const Model& part, const Job& reference,
                                         const EvalOptions& options, Device& device);

}  // namespace nndyno

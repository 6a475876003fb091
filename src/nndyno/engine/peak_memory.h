#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno {

// If the samples differ in shape, this runs each shape in one fresh process, and returns the peak that the model added.
// Throws for a broken sample.
std::optional<std::int64_t> peak_over_shapes(Device& device, Job job, ModelSamples& samples);

}  // namespace nndyno

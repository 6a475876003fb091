// The main cause for a gate that fails on time.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno {

// Once the gate has judged. `draws` has the runs of each job that was timed.
// It changes nothing in a result but its explanation, whatever goes wrong.
void explain_regressions(Document& document, const std::vector<Job>& jobs, const std::vector<const Draw*>& draws,
                         Device& device);

}  // namespace nndyno

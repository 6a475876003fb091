#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/eval.h"

namespace nndyno {

// `eval --task lm`
Document eval_language(const EvalOptions& options, std::vector<Job> jobs, Device& device);

}  // namespace nndyno

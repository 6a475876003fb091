#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

// `eval --against`: each changed model beside its old version, on each target. The options must be settled.
Document eval_against(const EvalOptions& options, std::vector<ModelPtr> models, Device& device);

}  // namespace nndyno

// The protocol of the On-device Visual Intelligence Challenge.
#pragma once

#include "nndyno/measure/eval.h"

namespace nndyno {

// With OVIC's preprocessing, and its budget unless there is one. Throws for options that break its rules.
EvalOptions with_ovic_protocol(EvalOptions options);

// Each gives the rule that the model breaks, if any.
std::optional<std::string> ovic_input_problem(const std::vector<TensorInfo>& inputs);
std::optional<std::string> ovic_output_problem(const std::vector<TensorInfo>& outputs, VisionTask task);

}  // namespace nndyno

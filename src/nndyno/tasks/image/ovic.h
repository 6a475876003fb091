// The protocol of the On-device Visual Intelligence Challenge.
#pragma once

#include "nndyno/tasks/options.h"

namespace nndyno {

// With OVIC's budget, unless there is one. Throws for options that break its rules.
EvalOptions with_ovic_protocol(EvalOptions options);

// Each gives the rule that the model breaks, if any.
std::optional<std::string> ovic_input_problem(const std::vector<TensorInfo>& inputs);
std::optional<std::string> ovic_classifier_problem(const std::vector<TensorInfo>& outputs);
std::optional<std::string> ovic_detector_problem(const std::vector<TensorInfo>& outputs);

}  // namespace nndyno

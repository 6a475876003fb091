// Whether two targets gave the same answer, allowing for the arithmetic that each used.
#pragma once

#include "nndyno/engine/plan.h"

namespace nndyno {

// The relative error that rounding alone can cause between these two jobs of one model.
double default_tolerance(const Job& reference, const Job& job);

// Whether the model sorts or picks among its results, as a detector does, so that rounding alone can reorder them.
bool rounding_can_reorder(const Job& reference, const Job& job);

// Notes a check of each output in `job`'s result. Returns what is wrong, if anything.
std::optional<std::string> check_agreement(const std::vector<Tensor>& reference, const std::vector<Tensor>& outputs,
                                           double tolerance, Result& result);

// For outputs that hold NaN or infinity. A few infinities may be meant, as in masked scores.
std::optional<Warning> non_finite_warning(const std::vector<Tensor>& outputs);

}  // namespace nndyno

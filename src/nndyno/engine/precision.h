// The precision that a job really has, and when nndyno itself asks for float32.
#pragma once

#include "nndyno/engine/plan.h"

namespace nndyno {

// Only the adapter knows what its runtime would do with integer weights, and only the file whether it has any.
InForce with_true_precision(InForce in_force, const ModelSummary& summary);

// Whether the option fp32 may change how the job computes. If not, it need not appear in the target's name.
bool fp32_matters(const Job& job, const RuntimeInfo& runtime);
bool fp32_matters(const Job& job, Device& device);

// The same model on the same target in float32, with nothing measured yet.
Job in_float32(const Job& job);

// Whether its runtime lowered the precision without being asked to.
bool lowered_unasked(const Job& job);

// For the end of a reason, once a run in float32 has shown that the precision of these jobs is the cause.
std::string fp32_advice(std::initializer_list<const Job*> jobs);

}  // namespace nndyno

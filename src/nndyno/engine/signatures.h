// A model may have several signatures, or methods, and a job runs one of them.
#pragma once

#include "nndyno/engine/plan.h"

namespace nndyno {

// The one that the target names. Empty if it leaves that to the runtime.
std::string signature_named_by(const Target& target);

// The one that the job's target names, or that its runtime chose or would choose. Null if the file declares none.
const Signature* signature_of(const Job& job);
std::vector<TensorInfo> declared_inputs(const Job& job);

// The names of those that compute something from an input.
std::vector<std::string> working_signatures(const Model& model);

// The same job, with its target naming this one.
Job with_signature(Job job, const std::string& name);

// For a job that runs one of several, where the user did not choose.
void warn_of_other_signatures(Job& job);

}  // namespace nndyno

#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno::runtimes::ort {

// The operators' times in the trace that a session writes when its profiling ends.
std::vector<OperatorTime> read_profile(const Path& trace);

}  // namespace nndyno::runtimes::ort

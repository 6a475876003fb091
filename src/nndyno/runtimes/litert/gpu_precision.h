#pragma once

#include "nndyno/runtimes/litert/api.h"

namespace nndyno::runtimes::litert {

// By default the GPU computes in float16 if its driver offers that, and LiteRT does not say whether it did. So this
// runs one operator, and looks at the rounding. Empty if that fails.
std::string gpu_precision(const Api& api, c::Environment* environment);

}  // namespace nndyno::runtimes::litert

#pragma once

#include "nndyno/measure/bench.h"

namespace nndyno {

// Fails a result that was timed if it is over the limit on latency or on memory, or lacks the figure.
void hold_to_ceilings(Result& result, const GateOptions& options);

}  // namespace nndyno

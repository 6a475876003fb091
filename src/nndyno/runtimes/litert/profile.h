// What the profiler's events say.
#pragma once

#include "nndyno/runtimes/litert/accelerator.h"
#include "nndyno/runtimes/litert/graph.h"

namespace nndyno::runtimes::litert {

std::vector<OperatorTime> operator_times(std::span<const c::Event> events, const Graph& graph,
                                         const Accelerator& accelerator);

// The type of each operator that ran on a built-in kernel.
std::vector<std::string> undelegated(std::span<const c::Event> events, const Graph& graph);

}  // namespace nndyno::runtimes::litert

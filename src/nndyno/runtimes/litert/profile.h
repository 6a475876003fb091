// What the profiler's events say.
#pragma once

#include "nndyno/runtimes/litert/accelerator.h"
#include "nndyno/runtimes/litert/graph.h"

namespace nndyno::runtimes::litert {

std::vector<OperatorTime> operator_times(std::span<const c::Event> events, const Graph& graph,
                                         const Accelerator& accelerator);

// Where the operators of a run were.
struct Placement {
  std::vector<std::string> left_behind;  // the type of each that no delegate took
  bool any_delegated = false;
  bool nested = false;  // some of those may be of other subgraphs
};

Placement placement_in(std::span<const c::Event> events, const Graph& graph);

}  // namespace nndyno::runtimes::litert

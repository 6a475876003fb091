#pragma once

#include "nndyno/runtimes/common/looped.h"
#include "nndyno/runtimes/litert/compiled.h"

namespace nndyno::runtimes::litert {

// See feed_back in adapter.h. The graph and its compiled model must outlive it.
std::unique_ptr<adapter::Model> loop_of(const Api& api, c::Environment* environment, const Graph& graph,
                                        const Compiled& compiled, const Feedback& feedback);

}  // namespace nndyno::runtimes::litert

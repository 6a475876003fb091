#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno::worker {

// Does what a host orders on stdin (protocol/agent.h), until that ends or is silent for `patience`. No worker outlives
// the call. `program` is our own file, from which workers are started.
void act_as_agent(const Path& program, Duration patience);

}  // namespace nndyno::worker

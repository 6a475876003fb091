#pragma once

#include "nndyno/engine/session.h"

namespace nndyno {

struct CacheBudget {
  Duration time = std::chrono::seconds(1);
  std::int64_t most_turns = 100;
};

// Times compiling with no cache, into an empty one and from a filled one, in turns, and notes them in the job's result.
// Returns what is wrong if the cached model's outputs for `inputs` are not those of the plain one.
std::optional<std::string> time_compile_cache(Device& device, Job& job, const std::vector<Tensor>& inputs,
                                              CacheBudget budget = {});

}  // namespace nndyno

// Runs models under their runtimes' own profilers.
#pragma once

#include "nndyno/core/fault.h"
#include "nndyno/engine/profile/costs.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"

namespace nndyno::profiling {

inline constexpr std::int64_t kMostDefaultRuns = 200;

struct Side {
  Job* job = nullptr;
  std::function<std::vector<protocol::Step>(const std::vector<TensorInfo>&)> steps;  // as in Workload
  std::function<WorkerError(const WorkerError&)> explained = std::identity();        // a run's failure
};

struct Effort {
  std::optional<std::int64_t> runs;  // absent: as many as take `time`, within limits
  Duration time = std::chrono::seconds(1);
};

// One side runs in one process. Several take turns, in a few processes each, so that differences have intervals.
// Gives each job's result its profile and its work. If a job fails, its result says why, and nothing is returned.
std::vector<Profiled> profile_in_turns(const std::vector<Side>& sides, const Effort& effort, Device& device,
                                       ForeignLoad& load);

// Whether the workers of two results that have been timed can all be loaded at once.
bool fit_together(const Result& first, const Result& second, const Machine& machine);

inline constexpr const char* kTooLargeTogether = "the device lacks the memory to profile both in turns";

}  // namespace nndyno::profiling

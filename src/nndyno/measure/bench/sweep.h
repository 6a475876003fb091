// From bench's sweeps and cycles to the jobs that they stand for.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/bench.h"

namespace nndyno {

struct InputChoice {
  std::string label;  // what the sweeps and the cycle set, such as "batch=8"; empty if nothing
  InputOptions options;
};

// How one job is run.
struct Conditions {
  std::vector<InputChoice> inputs;  // one, or one for each shape of a cycle
  Traffic traffic;
  std::string group;  // times are compared only within one
};

// Throws for what makes no sense whatever the models.
void check_variations(const BenchOptions& options);

void record_variations(Settings& settings, const BenchOptions& options);

// Replaces each job that can run by one for each point of the sweeps, and names them apart. Returns each one's
// conditions.
std::vector<Conditions> spread_jobs(std::vector<Job>& jobs, const BenchOptions& options, Device& device);

}  // namespace nndyno

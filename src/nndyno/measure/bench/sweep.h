// From bench's sweeps and cycles to the jobs that they stand for.
#pragma once

#include "nndyno/engine/timing/timed_samples.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

// Throws for what makes no sense whatever the models.
void check_variations(const BenchOptions& options);

void record_variations(Settings& settings, const BenchOptions& options);

// Replaces each job that can run by one for each point of the sweeps, and names them apart. Returns each one's
// conditions.
std::vector<Conditions> spread_jobs(std::vector<Job>& jobs, const BenchOptions& options, Device& device);

}  // namespace nndyno

// Commands for jobs that are planned already, on a device that is open. The options' models and targets are not read.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/eval.h"
#include "nndyno/measure/generate.h"

namespace nndyno {

// Outputs that differ from the first target's are no failure here.
Document bench_jobs(const BenchOptions& options, std::vector<Job> jobs, Device& device);
Document generate_jobs(const GenerateOptions& options, std::vector<Job> jobs, Device& device);

}  // namespace nndyno

#pragma once

#include "nndyno/tasks/task.h"

namespace nndyno {

// Runs the options' task for jobs that are planned already. The options must be settled. No limit is judged.
Document evaluate(const EvalOptions& options, std::vector<Job> jobs, Device& device, Withheld withheld = {});

}  // namespace nndyno

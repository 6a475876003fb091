#pragma once

#include "nndyno/tasks/task.h"

namespace nndyno {

// `eval` on one device, for a task that is made already.
Document evaluate(const EvalOptions& options, const Task& task);

}  // namespace nndyno

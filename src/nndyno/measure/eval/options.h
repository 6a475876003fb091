// What eval's options mean together.
#pragma once

#include "nndyno/tasks/task.h"

namespace nndyno {

// With the samples in the one place where their task looks: `images` for a folder of images and nothing else, or else
// `inputs`. Throws for what makes no sense whatever the models. With `may_generate`, a task that needs no truth
// needs no samples either.
EvalOptions settled_options(EvalOptions options, bool may_generate = false);

// Throws for what makes no sense with this task and this many jobs.
void check_options(const EvalOptions& options, const Task& task, std::size_t jobs);

void record_options(Document& document, const EvalOptions& options);

// Throws if a limit needs a baseline, and so many jobs give none.
void check_baseline(const EvalOptions& options, std::size_t jobs);

}  // namespace nndyno

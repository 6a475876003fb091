// What a task's options must be.
#pragma once

#include "nndyno/result/document.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

// With a folder of images marked as such, and OVIC's rules applied. Throws for flags that do not suit the task.
EvalOptions settled_options(EvalOptions options, bool may_generate = false);

// Of settled options. Empty if they name none.
std::string image_folder(const EvalOptions& options);

// Each throws for options that cannot work with so many jobs, or with no truth.
void check_options(const EvalOptions& options, bool has_truth, std::size_t jobs);
void check_baseline(const EvalOptions& options, std::size_t jobs);

void record_options(Document& document, const EvalOptions& options);

}  // namespace nndyno

// What eval and score conclude from their figures.
#pragma once

#include "nndyno/limits/limit.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

LimitFlags limit_flags_of(const EvalOptions& options);

// Whether `eval` gives this figure for that task.
bool task_measures(const std::string& task, const Figure& figure);

// Holds each result to the limits, with the first that was meant to run as the others' baseline.
void hold_to_first(Document& document, const Limits& limits);

// Marks each finished result by whether another is both as fast and as accurate, and better in one.
void mark_pareto_front(std::vector<Result>& results);

}  // namespace nndyno

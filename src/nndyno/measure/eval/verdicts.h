// What eval and score conclude from their figures.
#pragma once

#include "nndyno/result/document.h"
#include "nndyno/tasks/left_out.h"

namespace nndyno {

// Fails a result that is ok, but whose headline figure is below `least`, or more than `most_drop` below the first's,
// or whose relative error is above `most_error`. No gate passes on a part of the dataset.
void apply_gates(Result& result, const LeftOut& left_out, std::optional<double> least, std::optional<double> most_drop,
                 std::optional<double> most_error = std::nullopt);

// For a language model other than the first, whose perplexity may rise by a share.
void apply_language_gates(Result& result, std::optional<double> least_agreement, std::optional<double> most_rise);

// Marks each finished result by whether another is both as fast and as accurate, and better in one.
void mark_pareto_front(std::vector<Result>& results);

}  // namespace nndyno

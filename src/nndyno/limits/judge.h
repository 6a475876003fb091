// The one judge of limits. Each ruling goes into a result's `limits`, and any but `kept` fails that result.
#pragma once

#include "nndyno/limits/limit.h"
#include "nndyno/result/doubts.h"

namespace nndyno {

// By the measured figure, unless a limit says otherwise. With no baseline the result is one itself, and so is free of
// limits that need one.
std::vector<LimitCheck> check_limits(const Limits& limits, Measured ours, std::optional<Measured> baseline = {});

// Adds the rulings to a result. One that has failed in another way gets none.
void rule(Result& result, std::vector<LimitCheck> checks);

// Both, for a result of the document.
void hold_to_limits(Document& document, std::size_t place, const Limits& limits,
                    std::optional<std::size_t> baseline = {});

// For a limit that has nothing to go by. `limit` is its flag, and `figure` its figure's key.
LimitCheck unjudged(std::string limit, std::string figure, const Cause& cause);

// Holds a change to its margin, which it breaks on evidence: `interval` allows for the number of figures judged.
LimitCheck check_margin(const Figure& figure, FigureChange& change, Bounds interval);

// The flag that sets a figure's margin, with its value.
std::string margin_text(const Figure& figure, double margin);

}  // namespace nndyno

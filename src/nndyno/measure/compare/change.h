#pragma once

#include "nndyno/measure/commands.h"
#include "nndyno/measure/compare/match.h"
#include "nndyno/result/figures.h"

namespace nndyno::comparing {

// A time or a size that has moved by less is the same, as is an accuracy.
inline constexpr double kMargin = 0.01;

// Absent unless both sides have the figure. The runs must all be ok.
std::optional<FigureChange> figure_change(const Figure& tracked, const Match& match, std::optional<double> drift,
                                          double confidence);

// The document of `compare`, with a result for each match.
Document judge_matches(const std::vector<Match>& matches, const CompareOptions& options);

}  // namespace nndyno::comparing

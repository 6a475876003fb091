// A ruling in words.
#pragma once

#include "nndyno/limits/limit.h"

namespace nndyno {

// "top_1 is 66.67% (95% interval 46.71% to 82.03%), below the 70% of --min-accuracy, but ..."
std::string sentence_for(const Limit& limit, const LimitCheck& check, const Result& result);

// For a change that was held to its margin.
std::string sentence_for(const Figure& figure, const FigureChange& change);

}  // namespace nndyno

// Finds few layers whose return to float meets a limit. It sees only numbers.
#pragma once

#include <functional>

#include "nndyno/formats/mixer.h"

namespace nndyno::layers {

// The outputs' error with these layers in float. It is asked for the same set many times.
using ErrorOf = std::function<double(const LayerSet&)>;

// Joins some of the `moves` into a set that is within the limit, and from which no layer can be dropped. All the moves
// together must be within it.
LayerSet find_float_set(const std::set<LayerSet>& moves, double limit, const ErrorOf& error_of);

}  // namespace nndyno::layers

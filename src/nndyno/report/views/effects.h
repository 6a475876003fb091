// The part of diff's page that says which layers to keep in float.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// Each takes a diff that has effects. The first needs a limit too.
void add_float_set(Page& page, const Result& result);
void add_most_harmful(Page& page, const Effects& effects);
void add_effects_table(Page& page, const LayerDiff& diff);

// As Python and JSON write a list of strings.
std::string name_list(const std::vector<std::string>& names);

}  // namespace nndyno

#pragma once

#include "nndyno/measure/tune/search.h"

namespace nndyno {

// Adds a result for each candidate, the choice first, and fills in `choice` and `search`.
void add_standings(Document& document, const Candidates& candidates, const SearchOutcome& outcome);

}  // namespace nndyno

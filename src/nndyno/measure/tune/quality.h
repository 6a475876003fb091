// How the search rules on its candidates' quality.
#pragma once

#include "nndyno/limits/limit.h"
#include "nndyno/measure/tune/candidates.h"

namespace nndyno {

// `document` has a result for each candidate, the reference's first. Throws if no candidate could pass.
void rule_on_quality(Document& document, const std::vector<const Candidate*>& candidates, const Limits& limits);

// The share of its error that a copy may keep, to keep the limits beyond doubt. Absent if less error would not help.
std::optional<double> error_to_keep(const Result& copy, const Result& reference, const Limits& limits);

}  // namespace nndyno

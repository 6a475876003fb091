#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// A suite's result as the CSV that MLTS's generate_result.py reads.
std::string to_mlts_csv(const Document& document);

}  // namespace nndyno

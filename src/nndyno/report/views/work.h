// Multiply-accumulates and bytes, in words.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// "1.81 G"
std::string large_count_text(std::int64_t count);

// The totals, and what they leave out.
Line work_line(const Work& work, bool advise_shapes);

}  // namespace nndyno

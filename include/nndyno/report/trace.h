#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Each profile's typical run in the Chrome trace format, which Perfetto opens. Each result is a process.
std::string to_trace_json(const Document& document);

}  // namespace nndyno

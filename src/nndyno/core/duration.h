#pragma once

#include <string>
#include <string_view>

#include "nndyno/core/runtime.h"

namespace nndyno {

// Reads "30ms", "2s", "1.5m", "1h", "250us" or "100ns". Only 0 needs no unit.
Duration parse_duration(std::string_view text);

// Three or four figures in a unit that suits them: "1.25 ms".
std::string duration_text(double nanoseconds);
inline std::string duration_text(Duration duration) { return duration_text(static_cast<double>(duration.count())); }

}  // namespace nndyno

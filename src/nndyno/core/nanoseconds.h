#pragma once

#include "nndyno/core/runtime.h"

namespace nndyno {

inline double in_nanoseconds(Duration time) { return static_cast<double>(time.count()); }

}  // namespace nndyno

#include "nndyno/core/runtime.h"

namespace nndyno {

std::string_view version() { return NNDYNO_VERSION; }

}  // namespace nndyno

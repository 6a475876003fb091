#pragma once

#include "nndyno/core/file.h"

namespace nndyno {

// In lower-case hexadecimal.
std::string sha256_of(const Path& file);

}  // namespace nndyno

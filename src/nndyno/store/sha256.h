#pragma once

#include "nndyno/core/file.h"

namespace nndyno {

// In lower-case hexadecimal.
std::string sha256_of(const Path& file);
std::string sha256_of_text(std::string_view text);

}  // namespace nndyno

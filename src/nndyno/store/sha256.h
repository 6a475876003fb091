#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// In lower-case hexadecimal.
std::string sha256_of(const Path& file);
// Of their contents in this order, wherever they lie. A file that cannot be read counts as empty.
std::string sha256_of_all(const std::vector<Path>& files);
std::string sha256_of_text(std::string_view text);
std::string git_hash_of(const Path& file);  // the SHA-1 of it as a blob

}  // namespace nndyno

// What libsndfile does not tell: it reads what is left of a file that is cut short without a word.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// Throws unless the file is of a format that we read, and whole as far as its headers show. Returns whether the length
// that the library gives for it is exact.
bool check_audio_container(const Path& file);

Error audio_error(const Path& file, std::string_view cause);

}  // namespace nndyno

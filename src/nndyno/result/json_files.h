#pragma once

#include <set>

#include "nndyno/os/file.h"

namespace nndyno {

// The results that a folder stands for.
std::set<Path> json_files_in(const Path& folder);

}  // namespace nndyno

#pragma once

#include "nndyno/core/error.h"
#include "nndyno/os/file.h"
#include "nndyno/os/platform.h"

namespace nndyno {

// The Android archives in a target's path, which are joined as in a.aar+b.aar. None if it names something else.
std::vector<Path> archives_in(const std::string& path);

// One folder in the cache that holds all their native libraries for this platform.
Path unpack_aars(const std::vector<Path>& archives, const Platform& platform, const Observer& observer);

}  // namespace nndyno

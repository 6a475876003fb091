#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/observer.h"
#include "nndyno/store/platform.h"

namespace nndyno {

// The folder in the cache that holds an Android archive's native libraries for this platform.
Path unpack_aar(const Path& archive, const Platform& platform, const Observer& observer);

}  // namespace nndyno

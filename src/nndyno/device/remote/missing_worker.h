#pragma once

#include "nndyno/os/platform.h"

namespace nndyno::remote {

// That this installation has no worker for the platform, and the commands that add one.
std::string missing_worker(const Platform& platform);

}  // namespace nndyno::remote

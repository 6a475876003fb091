#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// The bytes that this process holds on all GPUs. Absent where no driver says. `self` is its folder in /proc.
std::optional<std::int64_t> read_device_memory(const Path& self = "/proc/self");

}  // namespace nndyno

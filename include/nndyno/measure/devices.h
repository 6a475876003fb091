#pragma once

#include "nndyno/device/options.h"
#include "nndyno/result/document.h"

namespace nndyno {

// Probes the devices that the options name, or else this machine and those attached to adb. One that cannot be used
// has a fault in its record.
Document list_devices(DeviceOptions options);

// Removes all that nndyno put on each device, and nothing else. `cached_bytes` is how much that was.
Document clean_devices(const DeviceOptions& options);

}  // namespace nndyno

#pragma once

#include "nndyno/device/options.h"
#include "nndyno/result/document.h"

namespace nndyno {

// What each model's file says. No runtime is loaded. A source is a file, a folder, or hf:OWNER/REPO/FILE.
Document inspect(const std::vector<std::string>& sources, const DeviceOptions& options = {});

}  // namespace nndyno

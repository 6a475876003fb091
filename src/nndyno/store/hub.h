#pragma once

#include "nndyno/store/download.h"

namespace nndyno {

inline constexpr std::string_view kHubPrefix = "hf:";  // which hf:// begins with too

// The cached copy of hf:OWNER/REPO[@REVISION]/FILE, downloaded from Hugging Face if need be, and checked against the
// hub's hash.
Path fetch_from_hub(const std::string& name, bool offline, const Observer& observer,
                    Duration timeout = kDownloadTimeout);

}  // namespace nndyno

#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/observer.h"

namespace nndyno {

inline constexpr std::string_view kHubPrefix = "hf:";

// The cached copy of hf:OWNER/REPO[@REVISION]/FILE, downloaded from Hugging Face if need be.
Path fetch_from_hub(const std::string& name, bool offline, const Observer& observer);

}  // namespace nndyno

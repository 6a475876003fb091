#pragma once

#include "nndyno/store/download.h"

namespace nndyno {

inline constexpr std::string_view kHubPrefix = "hf:";  // which hf:// begins with too

// The repository has no such file. No other failure says that.
struct NotOnHub : Error {
  explicit NotOnHub(const std::string& message) : Error(ErrorKind::bad_input, message) {}
};

// The cached copy of hf:OWNER/REPO[@REVISION]/FILE, downloaded from Hugging Face if need be, and checked against the
// hub's hash. All the files of one revision come from the commit that it named when the first was asked for.
Path fetch_from_hub(const std::string& name, bool offline, const Observer& observer,
                    Duration timeout = kDownloadTimeout);

// Whether it is hf:OWNER/REPO[@REVISION], with no file.
bool names_hub_repository(const std::string& name);

// A cached file with the hub's JSON about that repository, which is fetched anew if it can be.
Path fetch_hub_listing(const std::string& repository, bool offline, const Observer& observer, Duration timeout);

}  // namespace nndyno

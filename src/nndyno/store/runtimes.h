// The makers' builds of the runtimes, unpacked in the cache. A version's folder is either whole or absent.
#pragma once

#include "nndyno/core/error.h"
#include "nndyno/os/file.h"
#include "nndyno/os/platform.h"
#include "nndyno/store/download.h"

namespace nndyno {

struct InstalledRuntime {
  std::string name;
  std::string version;
  std::string architecture;  // for Android, with "android-" before it
  std::string folder;
  NNDYNO_FIELDS(name, version, architecture, folder)
};

struct RuntimeSpec {
  std::string name;
  std::optional<std::string> version;  // "1.24" stands for the newest 1.24.x
  Platform platform = host_platform();
};

std::vector<InstalledRuntime> installed_runtimes();

// Finds it in the cache, or else downloads it from where pip would.
InstalledRuntime ensure_installed(const RuntimeSpec& spec, bool offline, const Observer& observer,
                                  Duration timeout = kDownloadTimeout);

// Keeps uninstall away for as long as the descriptor is open.
Descriptor hold_runtime(const InstalledRuntime& runtime);

// Removes every version that matches, or all of them when the spec gives none.
std::vector<InstalledRuntime> uninstall(const RuntimeSpec& spec, const Observer& observer);

}  // namespace nndyno

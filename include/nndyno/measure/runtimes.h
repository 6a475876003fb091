#pragma once

#include "nndyno/device/options.h"
#include "nndyno/result/document.h"

namespace nndyno {

// Each installed version of each runtime, and each default version that is not installed.
Document list_runtimes();

struct InstallOptions {
  std::optional<std::string> platform;         // such as linux-aarch64; absent: this machine's
  Duration timeout = DeviceOptions().timeout;  // for a download that is silent
  Observer observer;
};

// `runtime` is NAME or NAME@VERSION, where 1.24 stands for the newest 1.24.x. One that is in the cache is only found.
RuntimeListing install_runtime(const std::string& runtime, const InstallOptions& options = {});

// Removes every version that matches, and gives them.
std::vector<RuntimeListing> remove_runtime(const std::string& runtime, const InstallOptions& options = {});

}  // namespace nndyno

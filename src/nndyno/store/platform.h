#pragma once

#include <string>

namespace nndyno {

// What a worker and a runtime are built for.
struct Platform {
  std::string system;        // linux or android
  std::string architecture;  // as `uname -m` says it

  bool android() const { return system == "android"; }
  std::string name() const { return system + "-" + architecture; }
  std::string android_abi() const { return architecture == "aarch64" ? "arm64-v8a" : architecture; }
  bool operator==(const Platform&) const = default;
};

Platform host_platform();

// Reads "linux-aarch64". Throws for one that nndyno cannot be built for.
Platform parse_platform(const std::string& name);

}  // namespace nndyno

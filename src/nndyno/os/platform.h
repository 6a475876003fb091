#pragma once

#include <optional>
#include <string>

namespace nndyno {

// What a worker and a runtime are built for.
struct Platform {
  std::string system;        // linux or android
  std::string architecture;  // as `uname -m` says it

  bool android() const { return system == "android"; }
  std::string name() const { return system + "-" + architecture; }
  std::string android_abi() const { return architecture == "aarch64" ? "arm64-v8a" : architecture; }
  // By how its file's name ends, as in manylinux_2_28_aarch64.whl and android_23_arm64_v8a.whl.
  bool takes_wheel(const std::string& ending) const;
  bool operator==(const Platform&) const = default;
};

Platform host_platform();

// Reads "linux-aarch64". Throws for one that nndyno cannot be built for.
Platform parse_platform(const std::string& name);

// The glibc that a wheel needs, from a tag such as manylinux_2_35_aarch64 in this text.
std::optional<std::string> glibc_in_tags(std::string_view tags);

}  // namespace nndyno

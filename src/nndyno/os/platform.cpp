#include "nndyno/os/platform.h"

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/os/machine.h"

namespace nndyno {

bool Platform::takes_wheel(const std::string& ending) const {
  std::string processor = android() ? android_abi() : architecture;
  std::ranges::replace(processor, '-', '_');
  return ending.starts_with(android() ? "android_" : "manylinux") && ending.ends_with(processor + ".whl");
}

Platform host_platform() {
  static const Platform kHost{"linux", architecture()};
  return kHost;
}

Platform parse_platform(const std::string& name) {
  const std::vector<std::string> known{"linux-x86_64", "linux-aarch64", "android-x86_64", "android-aarch64"};
  if (std::ranges::count(known, name) == 0) throw bad_input(unknown_name("platform", name, known));
  const auto parts = split(name, '-');
  return {parts.front(), parts.back()};
}

std::optional<std::string> glibc_in_tags(std::string_view tags) {
  const auto parts = split(tags.substr(std::min(tags.find("manylinux_"), tags.size())), '_');
  return parts.size() > 3 ? std::optional(parts[1] + "." + parts[2]) : std::nullopt;
}

}  // namespace nndyno

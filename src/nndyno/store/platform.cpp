#include "nndyno/store/platform.h"

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/os/machine.h"

namespace nndyno {

Platform host_platform() { return {std::string(kSystemName), architecture()}; }

Platform parse_platform(const std::string& name) {
  const std::vector<std::string> known{"linux-x86_64", "linux-aarch64", "android-x86_64", "android-aarch64"};
  if (std::ranges::count(known, name) == 0) throw bad_input(unknown_name("platform", name, known));
  const auto parts = split(name, '-');
  return {parts.front(), parts.back()};
}

}  // namespace nndyno

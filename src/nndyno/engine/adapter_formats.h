#pragma once

#include <functional>
#include <set>

#include "nndyno/device/device.h"

namespace nndyno {

// The formats that the targets' own adapters bring, each named after its extension. The adapters are asked only when a
// path turns up whose extension nndyno does not know.
class AdapterFormats {
 public:
  AdapterFormats() = default;
  AdapterFormats(const std::vector<Target>& targets, Device& device);
  // Before there is a device: the first that the options name is then opened for the question.
  AdapterFormats(const std::vector<Target>& targets, const DeviceOptions& options);

  bool cover(const Path& path) const;

 private:
  std::function<std::set<std::string>()> ask_;
  mutable std::optional<std::set<std::string>> formats_;
};

}  // namespace nndyno

#include "nndyno/engine/adapter_formats.h"

#include <algorithm>

#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

bool any_own_adapter(const std::vector<Target>& targets) {
  return std::ranges::any_of(targets, [](const Target& target) { return target.adapter.has_value(); });
}

std::set<std::string> formats_read(const std::vector<Target>& targets, Device& device) {
  std::set<std::string> formats;
  for (const Target& target : targets) {
    try {
      if (target.adapter) std::ranges::copy(device.describe(target).formats, std::inserter(formats, formats.end()));
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      device.observer().notice(error.what());  // or its models would only be called unknown
    }
  }
  return formats;
}

}  // namespace

AdapterFormats::AdapterFormats(const std::vector<Target>& targets, Device& device) {
  if (any_own_adapter(targets)) ask_ = [targets, &device] { return formats_read(targets, device); };
}

AdapterFormats::AdapterFormats(const std::vector<Target>& targets, const DeviceOptions& options) {
  if (!any_own_adapter(targets)) return;
  ask_ = [targets, options] {
    Device device(options);
    return formats_read(targets, device);
  };
}

bool AdapterFormats::cover(const Path& path) const {
  const std::string name = opaque_format_name(path);
  if (!ask_ || name.empty() || name == "json" || has_model_extension(path) || enum_named<ModelFormat>(name))
    return false;
  if (!formats_) formats_ = ask_();
  return formats_->contains(name);
}

}  // namespace nndyno

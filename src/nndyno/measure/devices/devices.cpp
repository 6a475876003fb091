#include <algorithm>

#include "nndyno/core/fault.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/device/remote/remote.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

Document list_devices(DeviceOptions options) {
  std::optional<Fault> no_server;
  if (options.names.empty()) {
    try {
      options.names = remote::attached_to_adb(options.observer);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::disconnected) throw;
      no_server = fault_of(error);
    }
    options.names.emplace(options.names.begin(), kLocal);
  }
  Document all = side_by_side(options, [](const DeviceOptions& one) {
    Device device(one, Device::Access::look);
    Document document = begin_document("devices");
    if (device.remote() == nullptr) {
      document.devices.push_back(read_device(device));
    } else {
      const std::uint64_t bytes = device.remote()->cached_bytes();
      document.devices.emplace_back(read_device(device)).cached_bytes = bytes;
    }
    return document;
  });
  if (no_server) all.devices.push_back({.name = "adb", .fault = no_server});
  all.partial |= no_server.has_value();
  return all;
}

Document clean_devices(const DeviceOptions& options) {
  if (options.names.empty() || std::ranges::count(options.names, kLocal) > 0) {
    throw bad_input("name another device with --device; `nndyno runtimes remove` frees room on this one");
  }
  return side_by_side(options, [](const DeviceOptions& one) {
    Device device(one);
    Document document = begin_document("devices");
    document.settings["clean"] = "true";
    document.devices.push_back(read_device(device));
    document.devices.back().cached_bytes = device.remote()->clean();
    return document;
  });
}

}  // namespace nndyno

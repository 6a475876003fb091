#include "nndyno/engine/each_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "nndyno/core/fault.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/result/devices.h"

namespace nndyno {
namespace {

void check_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (name != kLocal) remote::shell_command(name);
    if (std::ranges::count(names, name) > 1) throw bad_input("--device " + name + " is given twice");
  }
}

DeviceOptions options_of_one(const DeviceOptions& all, const std::string& name, std::mutex& mutex) {
  DeviceOptions one = all;
  one.names = {name};
  one.observer.on_progress = [&](const Progress& step) {
    const std::scoped_lock lock(mutex);
    all.observer.progress(name + ": " + step.activity, step.fraction);
  };
  one.observer.on_notice = [&](const std::string& text) {
    const std::scoped_lock lock(mutex);
    all.observer.notice(text);
  };
  return one;
}

[[noreturn]] void throw_for_all(const std::vector<DeviceRecord>& devices, const Observer& observer) {
  const Fault& last = *devices.back().fault;
  for (const DeviceRecord& device : devices) {
    if (device.fault->message != last.message) observer.notice(device.fault->message);
  }
  throw WorkerError(last);
}

}  // namespace

void require_one_device(const DeviceOptions& options, bool given, std::string_view flag) {
  if (given && several_devices(options)) throw bad_input(fmt::format("{} takes one --device", flag));
}

Document side_by_side(const DeviceOptions& options, const std::function<Document(const DeviceOptions&)>& measure) {
  check_names(options.names);
  if (!several_devices(options)) return measure(options);

  std::mutex mutex;
  const auto measure_on = [&](const std::string& name) -> Document {
    try {
      return measure(options_of_one(options, name, mutex));
    } catch (const Error& error) {
      return {.partial = true, .devices = {{.name = name, .fault = fault_of(error)}}};
    }
  };
  // The local device has its turn last: serving the others is work for its cores.
  std::vector<std::future<Document>> parts;
  parts.reserve(options.names.size());
  for (const std::string& name : options.names) {
    parts.push_back(
        std::async(name == kLocal ? std::launch::deferred : std::launch::async, measure_on, std::cref(name)));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (options.names[i] != kLocal) parts[i].wait();
  }
  Document whole;
  for (auto& part : parts) add_part(whole, part.get());
  if (whole.command.empty()) throw_for_all(whole.devices, options.observer);
  return whole;
}

}  // namespace nndyno

#include "nndyno/result/devices.h"

#include <algorithm>

#include "nndyno/core/containers.h"

namespace nndyno {

std::vector<std::string> device_names(const Document& document) {
  std::vector<std::string> names;
  for (const DeviceRecord& device : document.devices) {
    if (std::ranges::count(names, device.name) == 0) names.push_back(device.name);
  }
  return names;
}

const Machine* machine_of(const Document& document, const Result& result) {
  const auto device = std::ranges::find(document.devices, result.device, &DeviceRecord::name);
  return device == document.devices.end() ? nullptr : &device->before;
}

Document part_on(const Document& document, const std::string& device) {
  Document part = document;
  part.warnings.clear();
  std::erase_if(part.devices, [&](const DeviceRecord& record) { return record.name != device; });
  if (!part.devices.empty() && part.devices.front().stop) part.stop = part.devices.front().stop;
  if (part.speedups) std::erase_if(*part.speedups, [&](const Speedup& speedup) { return speedup.device != device; });

  std::int64_t kept = 0;
  const auto places = mapped(part.results, [&](const Result& result) { return result.device == device ? kept++ : 0; });
  std::erase_if(part.results, [&](const Result& result) { return result.device != device; });
  for (Result& result : part.results) {
    if (result.comparison) result.comparison->baseline = places.at(result.comparison->baseline);
  }
  return part;
}

void add_part(Document& whole, Document part) {
  if (whole.command.empty()) {
    whole.command = part.command;
    whole.nndyno_version = part.nndyno_version;
    whole.started = part.started;
    whole.settings = part.settings;
  }
  whole.partial |= part.partial;
  for (DeviceRecord& device : part.devices) {
    device.stop = part.stop;
    whole.devices.push_back(std::move(device));
  }
  for (Warning& warning : part.warnings) {
    warning.message = whole.devices.back().name + ": " + warning.message;
    whole.warnings.push_back(std::move(warning));
  }
  const std::int64_t shift = std::ssize(whole.results);
  for (Result& result : part.results) {
    if (result.comparison) result.comparison->baseline += shift;
    if (result.generation && result.generation->first_token_comparison)
      result.generation->first_token_comparison->baseline += shift;
    for (PartRecord& each : result.parts ? std::span(result.parts->times) : std::span<PartRecord>()) {
      if (each.comparison) each.comparison->baseline += shift;
    }
    whole.results.push_back(std::move(result));
  }
  if (part.speedups) std::ranges::move(*part.speedups, std::back_inserter(present(whole.speedups)));
}

}  // namespace nndyno

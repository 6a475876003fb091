#include "nndyno/result/devices.h"

#include <algorithm>

namespace nndyno {

std::vector<std::string> device_names(const Document& document) {
  std::vector<std::string> names;
  for (const DeviceRecord& device : document.devices) {
    if (std::ranges::count(names, device.name) == 0) names.push_back(device.name);
  }
  return names;
}

Document part_on(const Document& document, const std::string& device) {
  Document part = document;
  part.warnings.clear();
  std::erase_if(part.devices, [&](const DeviceRecord& record) { return record.name != device; });
  if (!part.devices.empty() && part.devices.front().stop) part.stop = part.devices.front().stop;
  if (part.speedups) std::erase_if(*part.speedups, [&](const Speedup& speedup) { return speedup.device != device; });

  std::vector<std::int64_t> places;  // of each result in the part
  places.reserve(part.results.size());
  std::int64_t kept = 0;
  for (const Result& result : part.results) places.push_back(result.device == device ? kept++ : 0);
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
    whole.results.push_back(std::move(result));
  }
  if (!part.speedups) return;
  if (!whole.speedups) whole.speedups.emplace();
  std::ranges::move(*part.speedups, std::back_inserter(*whole.speedups));
}

}  // namespace nndyno

#include "nndyno/result/in_force.h"

#include <algorithm>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/hardware.h"

namespace nndyno {

std::string_view float_precision(const std::optional<InForce>& in_force) {
  if (!in_force) return "";
  return says(in_force, kFloatPrecision) ? in_force->settings.at(kFloatPrecision) : in_force->precision;
}

bool is_lowered(const std::optional<InForce>& in_force) {
  const std::string_view floats = float_precision(in_force);
  return (!floats.empty() && floats != "float32") || says(in_force, kQuantizedProducts);
}

std::optional<std::string> cache_precision(const std::optional<InForce>& in_force) {
  constexpr const char* kKey = "property.KV_CACHE_PRECISION";
  return says(in_force, kKey) ? std::optional(in_force->settings.at(kKey)) : std::nullopt;
}

bool moves_tensors(const std::optional<InForce>& in_force) {
  return says(in_force, kHardware) || says(in_force, kOwnMemory) || says(in_force, kCopiesInRun);
}

int usable_cores(const Machine& machine) {
  const auto allowed = static_cast<double>(machine.allowed_cpus.size());
  return std::max(static_cast<int>(std::min(allowed, machine.cpu_quota.value_or(allowed))), 1);
}

}  // namespace nndyno

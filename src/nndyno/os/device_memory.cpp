#include "nndyno/os/device_memory.h"

#include <unistd.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/os/nvml.h"
#include "nndyno/os/sensors.h"

namespace nndyno {
namespace {

using HeldBytes = std::optional<std::int64_t>;

void add_held(HeldBytes& sum, std::optional<double> more) {
  if (more) sum = sum.value_or(0) + static_cast<std::int64_t>(*more);
}

std::map<std::string, std::string> fdinfo_keys(const Path& file) {
  std::map<std::string, std::string> keys;
  for (const std::string& line : split(read_system_file(file), '\n')) {
    if (const auto colon = line.find(':'); colon != std::string::npos)
      keys[line.substr(0, colon)] = trim(std::string_view(line).substr(colon + 1));
  }
  return keys;
}

// The kernel's drm-usage-stats.rst has the keys. `total` also counts buffers that were evicted, and `memory` is an old
// name for `resident`.
HeldBytes drm_bytes(const std::map<std::string, std::string>& keys) {
  for (const char* prefix : {"drm-total-", "drm-resident-", "drm-memory-"}) {
    HeldBytes sum;
    for (const auto& [key, value] : keys) {
      if (!key.starts_with(prefix) || key.starts_with("drm-total-cycles-")) continue;
      add_held(sum, first_number(value, value.ends_with("MiB") ? 1 << 20 : value.ends_with("KiB") ? 1 << 10 : 1));
    }
    if (sum) return sum;
  }
  return std::nullopt;
}

HeldBytes nvidia_bytes() {
  static const std::vector<NvidiaGpu> gpus = [] {
    try {
      return nvidia_gpus();
    } catch (const Error&) {
      return std::vector<NvidiaGpu>();
    }
  }();
  HeldBytes sum;
  for (const NvidiaGpu& gpu : gpus) add_held(sum, gpu.bytes_held_by(::getpid()));
  return sum;
}

// Qualcomm's driver, or Arm's as Pixels have it.
std::optional<double> phone_bytes() {
  const std::string process = std::to_string(::getpid());
  const Path adreno = sysfs() / "class/kgsl/kgsl/proc" / process;
  const auto mapped = number_in(adreno / "gpumem_mapped");
  const auto unmapped = number_in(adreno / "gpumem_unmapped");
  if (mapped && unmapped) return *mapped + *unmapped;
  return number_in(sysfs() / "class/misc/mali0/device/kprcs" / process / "total_gpu_mem");
}

}  // namespace

std::optional<std::int64_t> read_device_memory(const Path& self) {
  HeldBytes sum;
  bool uses_nvidia = false;                    // NVML is slow to start and wakes the GPU, so no other process loads it
  std::set<std::vector<std::string>> clients;  // one may have several descriptors
  for (const Path& descriptor : entries_of(self / "fd")) {
    std::error_code closed;
    const std::string file = std::filesystem::read_symlink(descriptor, closed);
    uses_nvidia |= file.starts_with("/dev/nvidia");
    if (!file.starts_with("/dev/dri/") && !file.starts_with("/dev/accel/")) continue;
    auto keys = fdinfo_keys(self / "fdinfo" / descriptor.filename());
    if (clients.insert({keys["drm-driver"], keys["drm-pdev"], keys["drm-client-id"]}).second)
      add_held(sum, drm_bytes(keys));
  }
  add_held(sum, phone_bytes());
  if (!uses_nvidia) return sum;
  const HeldBytes nvidia = nvidia_bytes();  // without it, the rest would pass for the whole
  return nvidia ? HeldBytes(*nvidia + sum.value_or(0)) : std::nullopt;
}

}  // namespace nndyno

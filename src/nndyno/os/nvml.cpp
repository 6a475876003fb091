#include "nndyno/os/nvml.h"

#include <algorithm>
#include <array>

#include "nndyno/os/libraries.h"

namespace nndyno {
namespace {

// nvmlProcessInfo_v2_t. The third version's size differs between drivers.
struct NvmlProcess {
  unsigned id;
  unsigned long long bytes;
  std::array<unsigned, 2> instances;
};

void* nvml_library() {
  static void* const library = load_library("libnvidia-ml.so.1");
  return library;
}

// Returns NVML's code, which is 0 for success.
template <class... Arguments>
int try_nvml(const char* function, Arguments... arguments) {
  constexpr int kFunctionNotFound = 13;
  void* symbol = symbol_in(nvml_library(), function);
  return symbol == nullptr ? kFunctionNotFound : reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...);
}

template <class... Arguments>
void call_nvml(const char* function, Arguments... arguments) {
  constexpr int kNotSupported = 3;
  const int code = try_nvml(function, arguments...);
  if (code == 0) return;
  throw Error(ErrorKind::failed,
              std::string(function) + " failed with code " + std::to_string(code) +
                  (code == kNotSupported ? "; this GPU does not offer it" : "; see whether nvidia-smi works"),
              code);
}

}  // namespace

std::uint64_t NvidiaGpu::millijoules() const {
  unsigned long long energy = 0;
  call_nvml("nvmlDeviceGetTotalEnergyConsumption", handle, &energy);
  return energy;
}

std::optional<std::int64_t> NvidiaGpu::bytes_held_by(std::int64_t process) const {
  constexpr unsigned long long kNotAvailable = ~0ULL;
  std::optional<std::int64_t> held;
  // A process that is in both lists has its whole sum in each.
  for (const char* list : {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v2"}) {
    std::array<NvmlProcess, 1024> entries{};
    unsigned count = entries.size();
    if (try_nvml(list, handle, &count, entries.data()) != 0) continue;
    for (const NvmlProcess& entry : std::span(entries).first(std::min<std::size_t>(count, entries.size()))) {
      if (entry.id == process && entry.bytes != kNotAvailable)
        held = std::max(held.value_or(0), static_cast<std::int64_t>(entry.bytes));
    }
  }
  return held;
}

std::vector<NvidiaGpu> nvidia_gpus() {
  if (nvml_library() == nullptr) return {};
  call_nvml("nvmlInit_v2");
  unsigned count = 0;
  call_nvml("nvmlDeviceGetCount_v2", &count);
  std::vector<NvidiaGpu> gpus;
  for (unsigned i = 0; i < count; ++i) try {
      void* handle = nullptr;
      std::array<char, 96> name{};
      call_nvml("nvmlDeviceGetHandleByIndex_v2", i, &handle);
      call_nvml("nvmlDeviceGetName", handle, name.data(), unsigned{name.size()});
      gpus.push_back({handle, name.data(), i});
    } catch (const Error&) {  // the count includes other users' GPUs, as on a cluster
      if (gpus.empty() && i + 1 == count) throw;
    }
  return gpus;
}

}  // namespace nndyno

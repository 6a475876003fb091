// NVIDIA's management library, which comes with its driver.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nndyno {

struct NvidiaGpu {
  void* handle = nullptr;
  std::string name;
  unsigned index = 0;  // as nvidia-smi numbers it

  // Since the driver was loaded. Throws if it does not say.
  std::uint64_t millijoules() const;
  // Absent if the process is not listed, as in a container, whose numbers for processes the driver does not use.
  std::optional<std::int64_t> bytes_held_by(std::int64_t process) const;
};

// Those that this process may open. None where there is no such library. Throws if there is, and it opens none.
std::vector<NvidiaGpu> nvidia_gpus();

}  // namespace nndyno

// Asks the drivers what the GPUs are, since the runtimes hardly say. Slow: call these only for what is in force.
#pragma once

#include "nndyno/core/hardware.h"

namespace nndyno::runtimes {

// Vulkan's, by its exact name. If Vulkan has none of that name, only the name is known.
Hardware gpu_named(const std::string& name);

// The one that Dawn, which implements WebGPU, takes. With `low_power`, an integrated one goes before a discrete one.
std::optional<Hardware> gpu_for_webgpu(bool low_power);

// Where there is just one real GPU, as in a phone, any runtime's must be that.
std::optional<Hardware> only_gpu();

// As CUDA numbers them.
std::optional<Hardware> cuda_gpu(int index);

}  // namespace nndyno::runtimes

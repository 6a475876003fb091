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

// Whether that GPU is known to be older than Ampere, which brought TF32.
bool lacks_tf32(int index);

// Throws `unsupported`, with what to install, if Vulkan lists no GPU. It explains a failure of WebGPU.
void require_vulkan_driver(const std::string& accelerator);

}  // namespace nndyno::runtimes

#pragma once

#include <string_view>

namespace nndyno {

// `gpu` is of any maker, and may be built into the CPU. `other` is an NPU, or not known.
enum class Processor { cpu, nvidia_gpu, gpu, other };

// What an accelerator runs on, as far as its name tells. With no name it is a runtime's default.
Processor processor_of(std::string_view accelerator);

}  // namespace nndyno

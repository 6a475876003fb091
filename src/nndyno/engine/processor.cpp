#include "nndyno/engine/processor.h"

#include "nndyno/core/text.h"

namespace nndyno {

Processor processor_of(std::string_view accelerator) {
  const std::string name = lowercase(accelerator);
  const auto names = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
  };
  if (names({"cuda", "tensorrt"})) return Processor::nvidia_gpu;
  if (names({"gpu", "vulkan", "opencl", "rocm", "migraphx"})) return Processor::gpu;
  if (names({"npu"})) return Processor::other;
  const bool on_cpu = name.empty() || names({"cpu", "xnnpack", "builtin", "reference", "portable", "dnnl"});
  return on_cpu ? Processor::cpu : Processor::other;
}

}  // namespace nndyno

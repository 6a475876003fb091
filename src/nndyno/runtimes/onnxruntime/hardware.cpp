#include "nndyno/runtimes/onnxruntime/hardware.h"

#include <cstdlib>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/gpus.h"
#include "nndyno/runtimes/onnxruntime/plugins.h"

namespace nndyno::runtimes::ort {
namespace {

int cuda_index(const Provider& provider) {
  return static_cast<int>(parse_integer(provider.option("device_id", "0")).value_or(0));
}

// With this variable, CUDA returns from each launch only when the GPU has done the work.
bool launches_block() { return adapter::text_or_empty(std::getenv("CUDA_LAUNCH_BLOCKING")) == "1"; }

std::optional<Hardware> hardware_of(const Api& api, const Provider& provider) {
  if (provider.name == "webgpu") return gpu_for_webgpu(provider.option("powerPreference", "") == "low-power");
  if (provider.uses_cuda()) return cuda_gpu(cuda_index(provider));
  if (provider.device == nullptr) return std::nullopt;
  if (provider.name == "qnn" && runs_on_cpu(api, provider.device)) return Hardware{"Qualcomm's emulator", "", true};
  const std::string name(trim(fact_of(api, provider.device, "FULL_DEVICE_NAME")));
  return name.empty() ? std::nullopt : std::optional(Hardware{name});
}

bool uses_host_memory(const Api& api, const Provider& provider) {
  const std::string& name = provider.name;
  if (name != "openvino") return name == "xnnpack" || name == "dnnl" || name == "acl" || name == "armnn";
  return provider.device != nullptr ? runs_on_cpu(api, provider.device)
                                    : provider.option("device_type", "CPU") == "CPU";
}

}  // namespace

void add_hardware(const Api& api, const Provider& provider, bool bound, InForce& in_force) {
  note_hardware(in_force, hardware_of(api, provider));
  if (provider.device != nullptr) in_force.settings["plugin_version"] = fact_of(api, provider.device, "version");
  if (!bound && !uses_host_memory(api, provider)) in_force.settings[kCopiesInRun] = "true";
  if (bound) in_force.settings[kOwnMemory] = "true";
  if (in_force.precision == "tensorfloat32" && lacks_tf32(cuda_index(provider))) in_force.precision = "float32";
  if ((provider.uses_cuda() && !launches_block()) || provider.name == "rocm" || provider.name == "webgpu")
    in_force.settings[kProfilesLaunches] = "true";
}

}  // namespace nndyno::runtimes::ort

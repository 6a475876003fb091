#include "nndyno/runtimes/onnxruntime/hardware.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/gpus.h"
#include "nndyno/runtimes/onnxruntime/plugins.h"

namespace nndyno::runtimes::ort {
namespace {

std::optional<Hardware> hardware_of(const Api& api, const Provider& provider) {
  if (provider.name == "webgpu") return gpu_for_webgpu(provider.option("powerPreference", "") == "low-power");
  if (provider.uses_cuda())
    return cuda_gpu(static_cast<int>(parse_integer(provider.option("device_id", "0")).value_or(0)));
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
  if (provider.uses_cuda() || provider.name == "rocm" || provider.name == "webgpu")
    in_force.settings[kProfilesLaunches] = "true";
}

}  // namespace nndyno::runtimes::ort

#include "nndyno/runtimes/onnxruntime/plugins.h"

#include <mutex>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/os/libraries.h"
#include "nndyno/os/self.h"

namespace nndyno::runtimes::ort {
namespace {

struct PluginNames {
  std::string library;       // how its file's name begins
  std::string registration;  // which some take as their provider's name
};

PluginNames names_for(const std::string& provider) {
  const std::string library = "libonnxruntime_providers_";
  if (provider == "nvtensorrtrtx") return {library + "nv_tensorrt_rtx", "NvTensorRTRTXExecutionProvider"};
  if (provider == "openvino") return {library + provider, "OpenVINOExecutionProvider"};
  if (provider == "qnn") return {library + provider, "QNNExecutionProvider"};
  return {library + provider, provider + "ExecutionProvider"};
}

// A wheel cannot hold the links by which the loader would find libx.so.1.7.1 as libx.so.1.
void load_versioned_neighbours(const Path& library) {
  for (const char* name : {"cudart", "tensorrt_rtx", "tensorrt_onnxparser_rtx"}) {
    if (const auto found = library_below(library.parent_path(), library_file(name, ""))) load_library(*found);
  }
}

}  // namespace

Path register_plugin(const Api& api, const std::string& name, const Path& place) {
  if (!api.since(kHasPlugins))
    throw Error(ErrorKind::unsupported, "onnxruntime " + api.version() + " takes no plug-in; name a newer release");
  const PluginNames names = names_for(name);
  const Path library = find_library(place, names.library);

  static std::mutex mutex;
  static std::set<std::string> registered;  // the runtime has one environment for the whole process
  const std::scoped_lock lock(mutex);
  if (registered.contains(name)) return library;
  // Or it offers no device on a software driver, which the result warns of.
  if (name == "webgpu") set_variable("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1");
  if (name == "nvtensorrtrtx") load_versioned_neighbours(library);
  api.check(api->RegisterExecutionProviderLibrary(api.environment(), names.registration.c_str(), library.c_str()));
  registered.insert(name);
  return library;
}

const OrtEpDevice* device_of(const Api& api, const std::string& provider, const std::string& kind) {
  const std::map<std::string, OrtHardwareDeviceType> kinds{
      {"cpu", OrtHardwareDeviceType_CPU}, {"gpu", OrtHardwareDeviceType_GPU}, {"npu", OrtHardwareDeviceType_NPU}};
  const OrtEpDevice* const* devices = nullptr;
  const auto count = api.get<std::size_t>(api->GetEpDevices, api.environment(), &devices);
  for (const OrtEpDevice* device : std::span(devices, count)) {
    const bool fits = !kinds.contains(kind) || kinds.at(kind) == api->HardwareDevice_Type(api->EpDevice_Device(device));
    if (fits && lowercase(api->EpDevice_EpName(device)) == provider + "executionprovider") return device;
  }
  return nullptr;
}

bool runs_on_cpu(const Api& api, const OrtEpDevice* device) {
  return api->HardwareDevice_Type(api->EpDevice_Device(device)) == OrtHardwareDeviceType_CPU;
}

bool runs_on_gpu(const Api& api, const OrtEpDevice* device) {
  return api->HardwareDevice_Type(api->EpDevice_Device(device)) == OrtHardwareDeviceType_GPU;
}

std::string fact_of(const Api& api, const OrtEpDevice* device, const char* key) {
  return adapter::text_or_empty(api->GetKeyValue(api->EpDevice_EpMetadata(device), key));
}

}  // namespace nndyno::runtimes::ort

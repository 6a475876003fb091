#include "nndyno/runtimes/tflite/nnapi.h"

#include "nndyno/os/libraries.h"
#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes::tflite {
namespace {

const std::string kSystemLibrary = library_file("neuralnetworks");
constexpr const char* kCountDevices = "ANeuralNetworks_getDeviceCount";

}  // namespace

bool nnapi_names_devices() { return Library(kSystemLibrary).if_present<void()>(kCountDevices) != nullptr; }

std::optional<std::vector<Choice>> nnapi_devices() {
  constexpr const char* kTypes[] = {"of unknown type", "of another type", "a CPU", "a GPU", "a dedicated accelerator"};
  if (load_library(kSystemLibrary) == nullptr) return std::nullopt;
  const Library nnapi(kSystemLibrary);
  std::uint32_t count = 0;
  if (auto* const get = nnapi.if_present<int(std::uint32_t*)>(kCountDevices)) get(&count);

  std::vector<Choice> devices;
  for (std::uint32_t i = 0; i < count; ++i) {
    void* device = nullptr;
    if (nnapi.function<int(std::uint32_t, void**)>("ANeuralNetworks_getDevice")(i, &device) != 0) continue;
    const auto get = [&]<class T>(const std::string& what, T unless_told) {
      nnapi.function<int(const void*, T*)>("ANeuralNetworksDevice_get" + what)(device, &unless_told);
      return unless_told;
    };
    const auto type = static_cast<std::size_t>(get("Type", std::int32_t{0}));
    devices.push_back({get("Name", ""), kTypes[type < std::size(kTypes) ? type : 0] + std::string(", driver ") +
                                            get("Version", "unknown")});
  }
  return devices;
}

void* nnapi_support_library(const Path& file) {
  constexpr std::int64_t kFeatureLevel5 = 31;  // the first member, and the level of the table that the delegate reads
  auto* const table = Library(file).function<std::int64_t*()>("ANeuralNetworks_getSLDriverImpl")();
  if (table == nullptr || *table < kFeatureLevel5) {
    throw Error(ErrorKind::unsupported, file.string() + " offers no NNAPI of feature level 5 or later");
  }
  return table;
}

}  // namespace nndyno::runtimes::tflite

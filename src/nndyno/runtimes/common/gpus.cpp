#include "nndyno/runtimes/common/gpus.h"

#include <algorithm>
#include <array>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/os/libraries.h"
#include "nndyno/runtimes/common/library.h"

namespace nndyno::runtimes {
namespace {

// The little of Vulkan 1.2 that names a device. A struct begins with its tag, and with the next in a chain.
namespace vk {

enum Kind : std::uint32_t { other = 0, integrated = 1, discrete = 2, cpu = 4 };

struct Application {
  std::uint32_t tag = 0;
  void* next = nullptr;
  const char* name = "nndyno";
  std::uint32_t version = 0;
  const char* engine = nullptr;
  std::uint32_t engine_version = 0;
  std::uint32_t api = 1U << 22 | 1U << 12;  // 1.1
};

struct InstanceRequest {
  std::uint32_t tag = 1;
  void* next = nullptr;
  std::uint32_t flags = 0;
  const Application* application = nullptr;
  std::array<void*, 4> no_layers_or_extensions{};
};

struct Driver {
  std::uint32_t tag = 1000196000;
  void* next = nullptr;
  std::uint32_t id = 0;
  std::array<char, 256> name{};
  std::array<char, 256> version{};
  std::uint32_t conformance = 0;
};

struct Properties {
  std::uint32_t tag = 1000059001;
  Driver* next = nullptr;
  std::array<std::uint32_t, 4> versions_and_ids{};
  Kind kind{};
  std::array<char, 256> name{};
  std::array<char, 1024> limits{};
};

}  // namespace vk

struct Gpu {
  Hardware hardware;
  vk::Kind kind;
};

std::optional<Library> driver_library(std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (load_library(name) != nullptr) return Library(name);
  }
  return std::nullopt;
}

std::vector<Gpu> vulkan_gpus() {
  const auto vulkan = driver_library({library_file("vulkan", "1"), library_file("vulkan")});
  auto* const describe =
      vulkan ? vulkan->if_present<void(void*, vk::Properties*)>("vkGetPhysicalDeviceProperties2") : nullptr;
  if (describe == nullptr) return {};
  const vk::Application application;
  const vk::InstanceRequest request{.application = &application};
  void* instance = nullptr;
  if (vulkan->function<int(const vk::InstanceRequest*, void*, void**)>("vkCreateInstance")(&request, nullptr,
                                                                                           &instance) != 0)
    return {};

  std::array<void*, 32> devices{};
  std::uint32_t count = devices.size();
  if (vulkan->function<int(void*, std::uint32_t*, void**)>("vkEnumeratePhysicalDevices")(instance, &count,
                                                                                         devices.data()) < 0)
    count = 0;
  std::vector<Gpu> gpus;
  for (void* device : std::span(devices.data(), count)) {
    vk::Driver driver;
    vk::Properties properties{.next = &driver};
    describe(device, &properties);
    const std::string version = split(driver.version.data(), '\n').front();
    gpus.push_back(
        {{properties.name.data(), std::string(trim(driver.name.data() + (" " + version))), properties.kind == vk::cpu},
         properties.kind});
  }
  vulkan->function<void(void*, void*)>("vkDestroyInstance")(instance, nullptr);
  return gpus;
}

// The driver, if it has a GPU of that number. It then sets `device`.
std::optional<Library> cuda_with(int index, int& device) {
  auto cuda = driver_library({library_file("cuda", "1")});
  if (!cuda || cuda->function<int(unsigned)>("cuInit")(0) != 0 ||
      cuda->function<int(int*, int)>("cuDeviceGet")(&device, index) != 0)
    return std::nullopt;
  return cuda;
}

}  // namespace

Hardware gpu_named(const std::string& name) {
  for (const Gpu& gpu : vulkan_gpus()) {
    if (gpu.hardware.name == name) return gpu.hardware;
  }
  return {name};
}

std::optional<Hardware> gpu_for_webgpu(bool low_power) {
  const std::vector<Gpu> gpus = vulkan_gpus();
  if (gpus.empty()) return std::nullopt;
  const std::array order{low_power ? vk::integrated : vk::discrete, low_power ? vk::discrete : vk::integrated, vk::cpu};
  return std::ranges::min(gpus, {}, [&](const Gpu& gpu) { return std::ranges::find(order, gpu.kind); }).hardware;
}

std::optional<Hardware> only_gpu() {
  std::vector<Gpu> gpus = vulkan_gpus();
  std::erase_if(gpus, [](const Gpu& gpu) { return gpu.hardware.software; });
  return gpus.size() == 1 ? std::optional(gpus.front().hardware) : std::nullopt;
}

void require_vulkan_driver(const std::string& accelerator) {
  if (!vulkan_gpus().empty()) return;
  throw Error(ErrorKind::unsupported, "the " + accelerator +
                                          " accelerator is absent, since Vulkan finds no GPU; install libvulkan1 and "
                                          "your GPU's Vulkan driver, which is NVIDIA's own or mesa-vulkan-drivers");
}

bool lacks_tf32(int index) {
  constexpr int kMajorCapability = 75;
  constexpr int kAmpere = 8;
  int device = 0;
  int major = 0;
  const auto cuda = cuda_with(index, device);
  return cuda && cuda->function<int(int*, int, int)>("cuDeviceGetAttribute")(&major, kMajorCapability, device) == 0 &&
         major < kAmpere;
}

std::optional<Hardware> cuda_gpu(int index) {
  int device = 0;
  const auto cuda = cuda_with(index, device);
  std::array<char, 256> name{};
  if (!cuda || cuda->function<int(char*, int, int)>("cuDeviceGetName")(name.data(), name.size() - 1, device) != 0)
    return std::nullopt;
  return Hardware{name.data(), std::string(trim(read_system_file(kNvidiaVersionFile)))};
}

}  // namespace nndyno::runtimes

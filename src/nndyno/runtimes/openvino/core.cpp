#include "nndyno/runtimes/openvino/core.h"

#include <array>
#include <utility>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/os/machine.h"
#include "nndyno/runtimes/common/code.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::openvino {
namespace {

constexpr std::size_t kMostProperties = 32;
constexpr const char* kPrecision = "INFERENCE_PRECISION_HINT";
constexpr const char* kQuantizedGroup = "DYNAMIC_QUANTIZATION_GROUP_SIZE";
constexpr const char* kCachePrecision = "KV_CACHE_PRECISION";
constexpr const char* kThreads = "INFERENCE_NUM_THREADS";

std::string uppercase(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return text;
}

// "float32" for "f32".
std::string precision_name(const std::string& type) {
  if (type == "bf16") return "bfloat16";
  return type == "f32" || type == "f16" ? "float" + type.substr(1) : "";
}

}  // namespace

Core::Core(const std::string& location)
    : api_(location), core_(api_.get<ov_core_t*>(api_.core_create), api_.core_free) {}

std::string Core::version() const {
  auto version = api_.get<ov_version_t>(api_.get_openvino_version);
  const Owned<ov_version_t> owned(&version, api_.version_free);
  return split(version.buildNumber, '-').front();
}

std::optional<std::string> Core::property(const std::string& device, const std::string& key) const {
  return api_.text(api_.core_get_property, core_.get(), uppercase(device).c_str(), key.c_str());
}

std::vector<std::string> Core::properties_of(const std::string& device) const {
  return split(property(device, "SUPPORTED_PROPERTIES").value_or(""), ' ');
}

std::vector<Choice> Core::devices() const {
  auto found = api_.get<ov_available_devices_t>(api_.core_get_available_devices, core_.get());
  const Owned<ov_available_devices_t> owned(&found, api_.available_devices_free);
  std::vector<Choice> devices;
  for (const char* name : std::span(found.devices, found.size)) {
    devices.push_back({lowercase(name), std::string(trim(property(name, "FULL_DEVICE_NAME").value_or(name)))});
  }
  std::ranges::stable_partition(devices, [](const Choice& device) { return device.name == "cpu"; });
  return devices;
}

std::vector<Tunable> Core::tunables(const std::vector<Choice>& devices) const {
  const std::string prefix = "property.";
  std::vector<Tunable> all{
      {.accelerator = "cpu", .option = prefix + "ENABLE_CPU_PINNING", .value = "NO", .threaded = true},
      {.accelerator = "cpu", .option = "reshape", .value = "true"}};
  for (const std::string& name : names_of(devices)) {
    all.push_back({.accelerator = name, .threaded = name == "cpu"});
    if (name.starts_with("npu")) continue;
    all.push_back({name, "fp32", "true", Aim::rougher_speed});
    if (name == "cpu" && has_halves(name))
      all.push_back({name, "fp16", "true", Aim::rougher_speed});  // a GPU's default
  }
  return all;
}

bool Core::has_halves(const std::string& device) const {
  return mentions_any(property(device, "OPTIMIZATION_CAPABILITIES").value_or(""), {"fp16"});
}

// Without fp32, a CPU that has bfloat16 and any GPU lower the precision, and activations beside integer weights and
// attention's cache are quantised.
Settings Core::common_properties(const std::string& device, const adapter::LoadRequest& request) const {
  Settings wanted{{kThreads, std::to_string(request.threads)}, {"PERFORMANCE_HINT", "LATENCY"}};
  if (!device.starts_with("npu")) {
    if (request.fp32) wanted.insert({{kPrecision, "f32"}, {kCachePrecision, "f32"}, {kQuantizedGroup, "0"}});
    if (request.fp16 && has_halves(device)) wanted[kPrecision] = "f16";
  }
  const auto supported = properties_of(device);
  std::erase_if(wanted, [&](const auto& pair) { return std::ranges::count(supported, pair.first) == 0; });
  return wanted;
}

Device Core::requested_device(const adapter::LoadRequest& request) const {
  Device device{request.accelerator.empty() ? "cpu" : lowercase(request.accelerator)};
  if (device.is_virtual()) {
    // Or the first runs would be the CPU's, while another device compiles.
    if (device.name == "auto") device.properties["ENABLE_STARTUP_FALLBACK"] = "NO";
    for (const std::string& real : names_of(devices())) {
      for (const auto& [key, value] : common_properties(real, request)) {
        api_.check(api_.core_set_property(core_.get(), uppercase(real).c_str(), key.c_str(), value.c_str()));
      }
    }
  } else {
    if (device.name != "cpu") {  // listing the devices is slow, and loads every plug-in
      const auto present = names_of(devices());
      if (std::ranges::count(present, device.name + ".0") > 0) device.name += ".0";
      chosen_accelerator({.accelerator = device.name}, present, {"gpu", "npu"}, "openvino " + version());
    }
    device.properties = common_properties(device.name, request);
  }
  for (const auto& [given, value] : request.under("property.")) {
    const std::string key = uppercase(given);
    if (key == kThreads) throw bad_input("give threads=N instead of property." + given);
    const auto supported = properties_of(device.name);
    if (std::ranges::count(supported, key) == 0)
      throw bad_input(unknown_name(device.name + " property", key, supported));
    device.properties[key] = value;
  }
  return device;
}

Owned<ov_model_t> Core::read(const adapter::LoadRequest& request) const {
  for (const Path& library : files_in_option(request, "custom_ops")) {
    api_.check(NNDYNO_NEWER_FUNCTION(api_, core_add_extension)(core_.get(), library.c_str()));
  }
  api_.check(api_.core_set_property(core_.get(), "", "ENABLE_MMAP", request.mmap ? "YES" : "NO"));
  Path path = std::filesystem::absolute(request.path);
  std::optional<TemporaryDirectory> folder;
  if (request.format == "tflite" && path.extension() != ".tflite") {  // that reader goes by the name
    const Path link = folder.emplace().path() / "model.tflite";
    std::filesystem::create_symlink(std::exchange(path, link), link);
  }
  return {api_.get<ov_model_t*>(api_.core_read_model, core_.get(), path.c_str(), nullptr), api_.model_free};
}

Owned<ov_compiled_model_t> Core::compile(const ov_model_t* model, const Device& device) const {
  if (device.properties.size() > kMostProperties) throw bad_input("more than 32 properties");
  // The call that every release has is variadic, and reads only as many arguments as it is told to.
  std::array<const char*, 2 * kMostProperties> arguments{};
  std::size_t count = 0;
  for (const auto& [key, value] : device.properties) {
    arguments[count++] = key.c_str();
    arguments[count++] = value.c_str();
  }
  ov_compiled_model_t* compiled = nullptr;
  const auto call = [&](auto... each) {
    return api_.core_compile_model(core_.get(), model, uppercase(device.name).c_str(), count, &compiled, each...);
  };
  api_.check(std::apply(call, arguments));
  return {compiled, api_.compiled_model_free};
}

InForce Core::in_force(const ov_compiled_model_t* compiled, const Device& device) const {
  const auto own = [&](const std::string& key) {
    return api_.text(api_.compiled_model_get_property, compiled, key.c_str());
  };
  const std::string runs_on = lowercase(own("EXECUTION_DEVICES").value_or(device.name));
  const auto read = [&](const std::string& key) {
    const auto value = own(key);
    return value || !device.is_virtual() ? value : property(runs_on, key);
  };
  const std::string start = device.reshape_code.empty()
                                ? "compiled = ov.Core().compile_model(path, "
                                : "core = ov.Core()\nmodel = core.read_model(path)\n" + device.reshape_code +
                                      "\ncompiled = core.compile_model(model, ";
  // A device compiles all of a model or none.
  InForce in_force{.accelerator = device.name,
                   .precision = precision_name(read(kPrecision).value_or("")),
                   .delegation = Delegation::full,
                   .code = "import openvino as ov\n" + start + literal(uppercase(device.name)) + ", " +
                           dict_literal(device.properties) + ")"};
  std::vector<std::string> keys{"NUM_STREAMS", "ENABLE_CPU_PINNING", "EXECUTION_DEVICES", "LOADED_FROM_CACHE",
                                kPrecision,    kCachePrecision,      kQuantizedGroup};
  for (const auto& [key, value] : device.properties) keys.push_back(key);
  for (const std::string& key : keys) {
    if (const auto value = read(key); value && key != kThreads && key != "CACHE_DIR") {
      in_force.settings["property." + key] = *value;
    }
  }
  if (const auto streams = parse_integer(read("NUM_STREAMS").value_or("")); streams > 0)
    in_force.streams = RequestStreams{*streams, "property.NUM_STREAMS"};
  if (read(kQuantizedGroup).value_or("0") != "0") in_force.settings[kQuantizedProducts] = "int8";
  const std::string cache_type = read(kCachePrecision).value_or("");  // such as u8 or bf16
  if (const auto bits = cache_type.find_first_of("123456789"); bits != std::string::npos)
    in_force.settings[kCacheValueBits] = cache_type.substr(bits);
  if (const auto threads = read(kThreads)) in_force.settings["threads"] = *threads;
  in_force.settings[kOwnThreads] = std::to_string(physical_cores());
  if (runs_on == "cpu") return in_force;
  in_force.settings[kCopiesInRun] = "true";
  const auto driver = property(runs_on, runs_on.starts_with("npu") ? "NPU_DRIVER_VERSION" : "GPU_DRIVER_VERSION");
  if (const auto name = property(runs_on, "FULL_DEVICE_NAME"))
    note_hardware(in_force, Hardware{std::string(trim(*name)), driver.value_or("")});
  return in_force;
}

}  // namespace nndyno::runtimes::openvino

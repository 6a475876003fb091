#include "nndyno/store/catalogue.h"

#include <fmt/format.h>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"
#include "nndyno/os/names.h"

namespace nndyno {
namespace {

std::span<const KnownPlugin> known_plugins() {
  const auto provider = [](const std::string& name, const char* package, const std::string& version,
                           const std::string& library) {
    return KnownPlugin{
        "onnxruntime",
        {name},
        {"onnxruntime-" + name, package, version, false, {library_file("onnxruntime_providers_" + library)}}};
  };
  static const std::vector<KnownPlugin> plugins = [&] {
    KnownPlugin rtx = provider("nvtensorrtrtx", "onnxruntime-ep-nv-tensorrt-rtx-cu13", "0.5.0", "nv_tensorrt_rtx");
    KnownPlugin cuda = provider("cuda", "onnxruntime-gpu", known_runtime("onnxruntime").version, "cuda");
    rtx.needs_nvidia = cuda.needs_nvidia = cuda.whole_build = true;
    cuda.accelerators.emplace_back("tensorrt");
    cuda.wheel.requirements = {{"nvidia-cuda-runtime", "13"}, {"nvidia-cublas", "13"}, {"nvidia-cuda-nvrtc", "13"},
                               {"nvidia-nvjitlink", "13"},    {"nvidia-curand", "10"}, {"nvidia-cufft", "12"},
                               {"nvidia-cudnn-cu13", "9"}};
    // CUDA 12 has a folder for each library.
    cuda.library_folders = {"nvidia/cu13/lib",         "nvidia/cudnn/lib",  "tensorrt_libs",
                            "nvidia/cuda_runtime/lib", "nvidia/cublas/lib", "nvidia/cuda_nvrtc/lib",
                            "nvidia/nvjitlink/lib",    "nvidia/curand/lib", "nvidia/cufft/lib"};
    return std::vector{provider("webgpu", "onnxruntime-ep-webgpu", "0.4.0", "webgpu"),
                       provider("qnn", "onnxruntime-qnn", "2.7.0", "qnn"),
                       provider("openvino", "onnxruntime-ep-openvino", "1.8.1", "openvino_plugin"), rtx, cuda};
  }();
  return plugins;
}

const KnownRuntime& named(const std::string& name, std::span<const KnownRuntime> runtimes) {
  std::vector<std::string> names;
  for (const KnownRuntime& runtime : runtimes) {
    if (runtime.name == name) return runtime;
    names.push_back(runtime.name);
  }
  throw bad_input(unknown_name("runtime", name, names));
}

}  // namespace

std::span<const KnownRuntime> known_runtimes() {
  using enum AndroidBuild;
  static const std::vector<std::string> classic{library_file("tensorflowlite_c"), library_file("tensorflowlite_jni"),
                                                library_file("litert-lm")};
  static const std::vector<std::string> compiled_model{library_file("LiteRt"), library_file("litert-lm")};
  static const std::vector<KnownRuntime> runtimes{
      {"litert", "ai-edge-litert", "2.4.1", false, compiled_model, {"tflite"}, wheel, false, {}, "tflite"},
      {"executorch", "executorch", "1.6.0", true, {library_file("executorch")}, {"pte"}},
      {"onnxruntime", "onnxruntime", "1.32.0", false, {library_file("onnxruntime")}, {"onnx", "ort"}, archive},
      {"openvino", "openvino", "2026.5.1", false, {library_file("openvino_c")}, {"openvino", "onnx", "tflite"}},
      {"tflite", "litert-lm-api", "0.18.1", false, classic, {"tflite"}, wheel, true},
      {"llama.cpp", "", "own", false, {library_file("llama")}, {"gguf"}, archive, true},
  };
  return runtimes;
}

std::vector<KnownRuntime> default_runtimes(const Platform& platform) {
  std::vector<KnownRuntime> runtimes;
  std::ranges::copy_if(known_runtimes(), std::back_inserter(runtimes), [&](const KnownRuntime& runtime) {
    return !runtime.superseded && (!platform.android() || runtime.android == AndroidBuild::wheel);
  });
  return runtimes;
}

std::optional<std::string> why_not_installable(const KnownRuntime& runtime, const Platform& platform) {
  if (runtime.own_build()) {
    return fmt::format(
        "{0} has no build from its makers; name yours once with `nndyno runtimes install {0}@DIR`, or as --on {0}@DIR",
        runtime.name);
  }
  if (!platform.android() || runtime.android == AndroidBuild::wheel) return std::nullopt;
  if (runtime.android == AndroidBuild::none) return "nndyno does not run " + runtime.name + " on Android";
  return fmt::format("{0} has no wheel for Android; give its makers' .aar or library, as in --on {0}@{0}.aar",
                     runtime.name);
}

std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder) {
  namespace fs = std::filesystem;
  for (const std::string& library : runtime.libraries) {
    for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (entry.path().filename().string().starts_with(library)) return entry.path();
    }
  }
  return std::nullopt;
}

const KnownRuntime& known_runtime(const std::string& name) { return named(name, known_runtimes()); }

const KnownPlugin* plugin_for(const std::string& runtime, const std::string& accelerator) {
  for (const KnownPlugin& plugin : known_plugins()) {
    for (const std::string& name : plugin.accelerators) {
      const bool fits = lowercase(accelerator) == name || lowercase(accelerator) == name + "executionprovider";
      if (plugin.runtime == runtime && fits) return &plugin;
    }
  }
  return nullptr;
}

std::span<const KnownRuntime> installables() {
  static const std::vector<KnownRuntime> all = [] {
    std::vector<KnownRuntime> wheels(known_runtimes().begin(), known_runtimes().end());
    for (const KnownPlugin& plugin : known_plugins()) wheels.push_back(plugin.wheel);
    return wheels;
  }();
  return all;
}

const KnownRuntime& installable(const std::string& name) { return named(name, installables()); }

const KnownRuntime& installable(const std::string& name, const Platform& platform) {
  const KnownRuntime& known = installable(name);
  return platform.android() && !known.android_host.empty() ? installable(known.android_host) : known;
}

}  // namespace nndyno

#include "nndyno/store/catalogue.h"

#include <fmt/format.h>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {

std::span<const KnownRuntime> known_runtimes() {
  using enum AndroidBuild;
  static const std::vector<std::string> classic{"libtensorflowlite_c.so", "libtensorflowlite_jni.so",
                                                "liblitert-lm.so"};
  static const std::vector<KnownRuntime> runtimes{
      {"litert", "ai-edge-litert", "2.4.1", false, {"libLiteRt.so"}, {"tflite"}, archive},
      {"executorch", "executorch", "1.6.0", true, {"libexecutorch.so"}, {"pte"}},
      {"onnxruntime", "onnxruntime", "1.32.0", false, {"libonnxruntime.so"}, {"onnx", "ort"}, archive},
      {"openvino", "openvino", "2026.5.1", false, {"libopenvino_c.so"}, {"openvino", "onnx", "tflite"}},
      {"tflite", "litert-lm-api", "0.18.1", false, classic, {"tflite"}, wheel, true},
  };
  return runtimes;
}

std::vector<KnownRuntime> default_runtimes(const Platform& platform) {
  std::vector<KnownRuntime> runtimes;
  std::ranges::copy_if(known_runtimes(), std::back_inserter(runtimes), [&](const KnownRuntime& runtime) {
    return platform.android() ? runtime.android == AndroidBuild::wheel : !runtime.superseded;
  });
  return runtimes;
}

std::optional<std::string> why_not_installable(const KnownRuntime& runtime, const Platform& platform) {
  if (!platform.android() || runtime.android == AndroidBuild::wheel) return std::nullopt;
  if (runtime.android == AndroidBuild::none) return "nndyno does not run " + runtime.name + " on Android";
  return fmt::format("{0} has no wheel for Android; give its makers' .aar or library, as in --on {0}@{0}.aar",
                     runtime.name);
}

std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder) {
  namespace fs = std::filesystem;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    for (const std::string& library : runtime.libraries) {
      if (entry.path().filename().string().starts_with(library)) return entry.path();
    }
  }
  return std::nullopt;
}

const KnownRuntime& known_runtime(const std::string& name) {
  std::vector<std::string> names;
  for (const KnownRuntime& runtime : known_runtimes()) {
    if (runtime.name == name) return runtime;
    names.push_back(runtime.name);
  }
  throw bad_input(unknown_name("runtime", name, names));
}

}  // namespace nndyno

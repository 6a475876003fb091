#include "nndyno/store/catalogue.h"

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {

namespace {

// Those without a wheel come last.
const std::vector<KnownRuntime>& all_runtimes() {
  static const std::vector<KnownRuntime> runtimes{
      {"litert", "ai-edge-litert", "2.4.1", false, "libLiteRt.so", {"tflite"}},
      {"executorch", "executorch", "1.6.0", true, "libexecutorch.so", {"pte"}},
      {"onnxruntime", "onnxruntime", "1.32.0", false, "libonnxruntime.so", {"onnx", "ort"}},
      {"openvino", "openvino", "2026.5.1", false, "libopenvino_c.so", {"openvino", "onnx", "tflite"}},
      {"tflite", "", "", false, "libtensorflowlite_", {"tflite"}},
  };
  return runtimes;
}

}  // namespace

std::span<const KnownRuntime> known_runtimes() {
  return {all_runtimes().begin(), std::ranges::find(all_runtimes(), "", &KnownRuntime::package)};
}

std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder) {
  namespace fs = std::filesystem;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.path().filename().string().starts_with(runtime.library)) return entry.path();
  }
  return std::nullopt;
}

const KnownRuntime& known_runtime(const std::string& name) {
  std::vector<std::string> names;
  for (const KnownRuntime& runtime : all_runtimes()) {
    if (runtime.name == name) return runtime;
    names.push_back(runtime.name);
  }
  throw bad_input(unknown_name("runtime", name, names));
}

const KnownRuntime& installable_runtime(const std::string& name) {
  const KnownRuntime& runtime = known_runtime(name);
  if (!runtime.package.empty()) return runtime;
  throw bad_input(name + " has no wheel: give its library or .aar as " + name + "@PATH, or use its successor, litert");
}

}  // namespace nndyno

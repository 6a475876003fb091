#include "nndyno/store/catalogue.h"

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {

std::span<const KnownRuntime> known_runtimes() {
  static const std::vector<KnownRuntime> runtimes{
      {"litert", "ai-edge-litert", "2.4.1", false, "libLiteRt.so", {"tflite"}},
      {"executorch", "executorch", "1.6.0", true, "libexecutorch.so", {"pte"}},
      {"onnxruntime", "onnxruntime", "1.32.0", false, "libonnxruntime.so", {"onnx"}},
      {"openvino", "openvino", "2026.5.1", false, "libopenvino_c.so", {"openvino", "onnx", "tflite"}},
  };
  return runtimes;
}

std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder) {
  namespace fs = std::filesystem;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.path().filename().string().starts_with(runtime.library)) return entry.path();
  }
  return std::nullopt;
}

const KnownRuntime& known_runtime(const std::string& name) {
  static const KnownRuntime classic{.name = "tflite", .library = "libtensorflowlite_", .formats = {"tflite"}};
  if (name == classic.name) return classic;
  std::vector<std::string> names;
  for (const KnownRuntime& runtime : known_runtimes()) {
    if (runtime.name == name) return runtime;
    names.push_back(runtime.name);
  }
  names.push_back(classic.name);
  throw bad_input(unknown_name("runtime", name, names));
}

const KnownRuntime& installable_runtime(const std::string& name) {
  const KnownRuntime& runtime = known_runtime(name);
  if (!runtime.package.empty()) return runtime;
  throw bad_input(name + " has no wheel: give its library or .aar as " + name + "@PATH, or use its successor, litert");
}

}  // namespace nndyno

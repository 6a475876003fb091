#include "nndyno/runtimes/tflite/delegates.h"

#include <cstdio>

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/arguments.h"
#include "nndyno/runtimes/common/code.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/tflite/nnapi.h"

namespace nndyno::runtimes::tflite {
namespace {

constexpr std::string_view kNnapiPrefix = "nnapi/";
constexpr const char* kModelToken = "model";  // a cache folder holds one model

// Every library lists these three in the same way.
template <class Options>
struct DelegateApi {
  DelegateApi(const Library& library, const std::string& name, const std::string& options_name)
      : options(library.function<Options()>(options_name + "Default")()),
        create_(library.function<c::Delegate*(const Options*)>(name + "Create")),
        destroy_(library.function<void(c::Delegate*)>(name + "Delete")) {}

  Owned<c::Delegate> create() const { return {create_(&options), destroy_}; }

  Options options;

 private:
  c::Delegate* (*create_)(const Options*);
  void (*destroy_)(c::Delegate*);
};

bool has(const Api& api, const std::string& function) { return api.library.if_present<void()>(function) != nullptr; }

std::optional<Path> gpu_library(const Api& api) {
  if (has(api, "TfLiteGpuDelegateV2Create")) return api.library.path();
  return library_below(api.library.path().parent_path(), "libtensorflowlite_gpu");
}

Path one_file(const adapter::LoadRequest& request, const std::string& key) {
  const auto files = files_in_option(request, key);
  if (files.size() != 1) throw bad_input("option " + key + " takes one library");
  return files[0];
}

Delegate xnnpack(const Api& api, const adapter::LoadRequest& request) {
  DelegateApi<c::XnnpackOptions> delegate(api.library, "TfLiteXNNPackDelegate", "TfLiteXNNPackDelegateOptions");
  delegate.options.threads = request.threads;
  return {delegate.create()};
}

Delegate gpu(const Api& api, const adapter::LoadRequest& request, const char* cache_dir) {
  using Options = c::GpuOptions;
  DelegateApi<Options> delegate(Library(gpu_library(api).value()), "TfLiteGpuDelegateV2", "TfLiteGpuDelegateOptionsV2");
  Options& options = delegate.options;
  options.precision_loss_allowed = request.fp16 ? 1 : 0;
  options.priorities[0] = request.fp16 ? Options::min_latency : Options::max_precision;
  if (const auto goal = request.one_of("preference", {"single", "sustained"})) options.preference = goal == "sustained";
  if (const auto backend = request.one_of("backend", {"opencl", "opengl"})) {
    options.flags |= backend == "opencl" ? Options::opencl_only : Options::opengl_only;
  }
  options.max_partitions = request.integer("partitions").value_or(options.max_partitions);
  if (cache_dir != nullptr) {
    options.flags |= Options::serialize;
    options.serialization_dir = cache_dir;
    options.model_token = kModelToken;
  }
  return {delegate.create(), request.fp16 ? "float16" : "float32"};
}

Delegate nnapi(const Api& api, const std::string& accelerator, const adapter::LoadRequest& request,
               const char* cache_dir) {
  DelegateApi<c::NnapiOptions> delegate(api.library, "TfLiteNnapiDelegate", "TfLiteNnapiDelegateOptions");
  c::NnapiOptions& options = delegate.options;
  if (accelerator.starts_with(kNnapiPrefix)) options.accelerator_name = accelerator.c_str() + kNnapiPrefix.size();
  const bool reference = accelerator == "nnapi/nnapi-reference" || request.flag("allow_reference") == true;
  if (!reference && !request.options.contains("support_library") && !nnapi_names_devices()) {
    throw Error(ErrorKind::unsupported,
                "before Android 10, NNAPI may run a model on its reference on the CPU without saying so; add "
                "allow_reference to measure it anyway");
  }
  options.disallow_cpu = reference ? 0 : 1;
  options.allow_fp16 = request.fp16 ? 1 : 0;
  const std::vector<std::string> goals{"low_power", "single", "sustained"};
  if (const auto goal = request.one_of("preference", goals)) {
    options.preference = std::ranges::find(goals, *goal) - goals.begin();
  }
  options.max_partitions = request.integer("partitions").value_or(options.max_partitions);
  options.cache_dir = cache_dir;
  options.model_token = cache_dir != nullptr ? kModelToken : nullptr;
  if (request.options.contains("support_library")) {
    options.support_library = nnapi_support_library(one_file(request, "support_library"));
  }
  return {delegate.create(), request.fp16 ? "float16" : "float32"};
}

Delegate external(const adapter::LoadRequest& request) {
  using Create = c::Delegate*(const char* const*, const char* const*, std::size_t, void (*)(const char*));
  const Library library(one_file(request, "delegate"));
  const Settings options = request.under("delegate.");
  const Arguments given(options);
  const auto complain = [](const char* message) { std::fprintf(stderr, "%s\n", message); };
  auto* const destroy = library.function<void(c::Delegate*)>("tflite_plugin_destroy_delegate");
  auto* const create = library.function<Create>("tflite_plugin_create_delegate");
  return {{create(given.keys.data(), given.values.data(), given.keys.size(), complain), destroy}, ""};
}

// An option that the chosen accelerator would ignore is refused.
void check_options(const std::string& accelerator, const Settings& options) {
  static const std::map<std::string, std::vector<std::string>> takers{
      {"allow_reference", {"nnapi"}},   {"backend", {"gpu"}},
      {"delegate", {"external"}},       {"partitions", {"gpu", "nnapi"}},
      {"preference", {"gpu", "nnapi"}}, {"support_library", {"nnapi"}}};
  for (const auto& [key, value] : options) {
    const auto& names = takers.at(key.substr(0, key.find('.')));
    if (std::ranges::count(names, accelerator.substr(0, accelerator.find('/'))) == 0) {
      throw bad_input("option " + key + " is for the " + join(names, " or ") + " accelerator, not " + accelerator);
    }
  }
}

}  // namespace

std::vector<Choice> accelerator_choices(const Api& api) {
  std::vector<Choice> choices;
  if (has(api, "TfLiteXNNPackDelegateCreate")) choices.push_back({"xnnpack", "the CPU, through XNNPACK"});
  choices.push_back({"cpu", "the CPU, with TFLite's optimised kernels"});
  if (gpu_library(api)) choices.push_back({"gpu", "the GPU, through OpenCL or OpenGL"});
  const auto devices = has(api, "TfLiteNnapiDelegateCreate") ? nnapi_devices() : std::nullopt;
  if (!devices) return choices;
  choices.push_back({"nnapi", "NNAPI's choice among its accelerators, but never its reference on the CPU"});
  for (const Choice& device : *devices)
    choices.push_back({std::string(kNnapiPrefix) + device.name, device.description});
  return choices;
}

std::vector<Tunable> tunables(const std::vector<Choice>& accelerators) {
  std::vector<Tunable> all;
  for (const std::string& name : names_of(accelerators)) {
    if (name == "nnapi/nnapi-reference") continue;
    const bool on_cpu = name == "xnnpack" || name == "cpu";
    all.push_back({.accelerator = name, .threaded = on_cpu});
    if (!on_cpu) all.insert(all.end(), {{name, "fp16", "true", Aim::rougher_speed}, {name, "preference", "sustained"}});
  }
  return all;
}

std::optional<std::string> code_for(const std::string& accelerator, const adapter::LoadRequest& request) {
  // Only what `tune` tries by itself is spelt out.
  const bool sustained = request.text("preference") == "sustained";
  if (accelerator == "external" || request.options.size() > (sustained ? 1 : 0)) return std::nullopt;
  const std::string threads = std::to_string(request.threads);
  const std::string fp16 = request.fp16 ? "1" : "0";
  std::vector<std::string> lines{"TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate()",
                                 "TfLiteInterpreterOptionsSetNumThreads(options, " + threads + ")"};
  const auto add_delegate = [&](const std::string& name, const std::string& type, const Settings& members) {
    lines.push_back(type + " settings = " + type + "Default()");
    for (const auto& [member, value] : members) lines.push_back("settings." + member + " = " + value);
    lines.push_back("TfLiteInterpreterOptionsAddDelegate(options, " + name + "Create(&settings))");
  };
  if (accelerator == "xnnpack") {
    add_delegate("TfLiteXNNPackDelegate", "TfLiteXNNPackDelegateOptions", {{"num_threads", threads}});
  } else if (accelerator == "gpu") {
    Settings members{{"is_precision_loss_allowed", fp16},
                     {"inference_priority1", std::string("TFLITE_GPU_INFERENCE_PRIORITY_") +
                                                 (request.fp16 ? "MIN_LATENCY" : "MAX_PRECISION")}};
    if (sustained) members["inference_preference"] = "TFLITE_GPU_INFERENCE_PREFERENCE_SUSTAINED_SPEED";
    add_delegate("TfLiteGpuDelegateV2", "TfLiteGpuDelegateOptionsV2", members);
  } else if (accelerator != "cpu") {
    Settings members{{"allow_fp16", fp16}, {"disallow_nnapi_cpu", "1"}};
    if (accelerator.starts_with(kNnapiPrefix))
      members["accelerator_name"] = literal(accelerator.substr(kNnapiPrefix.size()));
    if (sustained) members["execution_preference"] = "TfLiteNnapiDelegateOptions::kSustainedSpeed";
    add_delegate("TfLiteNnapiDelegate", "TfLiteNnapiDelegateOptions", members);
  }
  lines.emplace_back(
      "TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(TfLiteModelCreateFromFile(path), options)");
  return join(lines, ";\n") + ";";
}

std::vector<Choice> option_choices() {
  return {{"delegate", "the library of an external delegate"},
          {"delegate.*", "an option of that delegate"},
          {"support_library", "a vendor's NNAPI support library, in place of the system's NNAPI"},
          {"allow_reference", "let NNAPI use its reference on the CPU, as it may do unasked before Android 10"},
          {"preference", "what the GPU or NNAPI aims at: single, sustained, or NNAPI's low_power"},
          {"partitions", "the most parts of the graph that the GPU or NNAPI may take"},
          {"backend", "the GPU's: opencl or opengl (default: the first that works)"}};
}

std::string requested_accelerator(const Api& api, const adapter::LoadRequest& request) {
  const auto chosen = [&]() -> std::string {
    const std::string& asked = request.accelerator;
    if (request.options.contains("delegate") && (asked.empty() || asked == "external")) return "external";
    if (asked == "external") throw bad_input("the external accelerator needs its library; give delegate=PATH");
    // A support library brings accelerators of its own, and the delegate lists them when the name is none of theirs.
    const bool supported = request.options.contains("support_library");
    if (supported && (asked.empty() || asked.starts_with("nnapi"))) return asked.empty() ? "nnapi" : asked;
    const auto present = names_of(accelerator_choices(api));
    if (std::ranges::count(present, asked) > 0) return asked;  // NNAPI's names keep their case
    const std::string kind = lowercase(asked.substr(0, asked.find('/')));
    if ((kind == "gpu" && !gpu_library(api)) || (kind == "nnapi" && !has(api, "TfLiteNnapiDelegateCreate"))) {
      throw Error(ErrorKind::unsupported,
                  "TensorFlow Lite " + api.version + " here has no " + lowercase(asked) +
                      " accelerator; it has: " + join(present) +
                      (kind == "gpu" ? ". Use litert:gpu, or on Android give the makers' archives, as in "
                                       "tflite@litert.aar+litert-gpu.aar:gpu"
                                     : ". On Android, give the makers' archive, as in tflite@litert.aar:nnapi"));
    }
    std::vector<std::string> known{"xnnpack", "gpu", "nnapi"};
    if (asked.starts_with(kNnapiPrefix)) known.push_back(lowercase(asked));
    return chosen_accelerator(request, present, known, "TensorFlow Lite " + api.version);
  }();
  check_options(chosen, request.options);
  return chosen;
}

Delegate create_delegate(const Api& api, const std::string& accelerator, const adapter::LoadRequest& request,
                         const std::optional<std::string>& cache_dir) {
  const char* const folder = cache_dir ? cache_dir->c_str() : nullptr;
  if (accelerator == "gpu") return gpu(api, request, folder);
  if (accelerator.starts_with("nnapi")) return nnapi(api, accelerator, request, folder);
  if (cache_dir) throw Error(ErrorKind::unsupported, accelerator + " has no compile cache");
  if (accelerator == "xnnpack") return xnnpack(api, request);
  return accelerator == "external" ? external(request) : Delegate{};
}

}  // namespace nndyno::runtimes::tflite

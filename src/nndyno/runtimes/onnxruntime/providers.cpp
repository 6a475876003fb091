#include "nndyno/runtimes/onnxruntime/providers.h"

#include "nndyno/core/text.h"
#include "nndyno/os/libraries.h"
#include "nndyno/runtimes/common/arguments.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/onnxruntime/common_options.h"
#include "nndyno/runtimes/onnxruntime/plugins.h"

namespace nndyno::runtimes::ort {
namespace {

constexpr std::string_view kSuffix = "ExecutionProvider";

const std::vector<std::string> kKnown{"acl",  "armnn",    "azure",   "cann",     "coreml", "cuda",    "dml",
                                      "dnnl", "migraphx", "nnapi",   "openvino", "qnn",    "rknpu",   "rocm",
                                      "snpe", "tensorrt", "vitisai", "vsinpu",   "webgpu", "xnnpack", "nvtensorrtrtx"};

Provider plugin_provider(const Api& api, const adapter::LoadRequest& request) {
  Provider provider{.name = short_name(request.accelerator), .options = request.under("provider.")};
  if (provider.name.empty() || provider.is_cpu())
    throw bad_input("option plugin needs the name of its provider, as in onnxruntime:webgpu,plugin=PATH");
  const Path library = register_plugin(api, provider.name, files_in_option(request, "plugin").at(0));
  const auto asked = provider.options.extract("device_type");
  const std::string kind = asked ? lowercase(asked.mapped()) : "";
  if (asked && kind != "cpu" && kind != "gpu" && kind != "npu")
    throw bad_input("provider.device_type takes cpu, gpu or npu, not '" + asked.mapped() + "'");
  provider.device = device_of(api, provider.name, kind);
  if (provider.device == nullptr) {
    throw Error(ErrorKind::unsupported, "the " + provider.name +
                                            " accelerator is absent: " + library.filename().string() + " finds no " +
                                            (asked ? kind : "hardware") + " for a provider of that name");
  }
  return provider;
}

// The provider's library names the one release of TensorRT that it works with.
void require_tensorrt(const Api& api) {
  const Path provider = api.library().path().parent_path() / library_file("onnxruntime_providers_tensorrt");
  if (!std::filesystem::exists(provider)) return;
  const FileBytes file(provider);
  const std::string stem = library_file("nvinfer") + ".";
  const auto at = file.text().find(stem);
  if (at == std::string_view::npos) return;
  const std::string_view rest = file.text().substr(at + stem.size());
  const std::string major(rest.substr(0, rest.find_first_not_of("0123456789")));
  if (major.empty() || load_library(stem + major) != nullptr) return;
  throw Error(ErrorKind::unsupported, "the tensorrt accelerator is absent, since " + stem + major + " does not load (" +
                                          load_failure() + "); this provider needs TensorRT " + major +
                                          ", so run `pip install 'onnxruntime-gpu[cuda,cudnn]' 'tensorrt==" + major +
                                          ".*'` in an environment, and give --on onnxruntime@ENVIRONMENT:tensorrt");
}

Provider built_in_provider(const Api& api, const adapter::LoadRequest& request) {
  if (short_name(request.accelerator) == "tensorrt") require_tensorrt(api);
  const auto available = available_providers(api);
  const auto name = chosen_accelerator({.accelerator = short_name(request.accelerator)}, names_of(available), kKnown,
                                       "onnxruntime " + api.version());
  // Only a registered library lends the runtime its way of copying tensors.
  if ((name == "cuda" || name == "tensorrt") && api.since(kHasPlugins)) {
    try {
      register_plugin(api, "cuda", api.library().path().parent_path());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): adding the provider meets the same fault, and reports it
    }
  }
  return {name, std::ranges::find(available, name, &Choice::name)->description, request.under("provider.")};
}

// For the providers that have an options object of their own.
template <class Object, class Create, class Update, class Append>
void append_object(const Api& api, OrtSessionOptions* options, const Arguments& given, Create create, Update update,
                   Append append, void (*release)(Object*)) {
  const Owned<Object> object(api.get<Object*>(create), release);
  api.check(update(object.get(), given.keys.data(), given.values.data(), given.keys.size()));
  api.check(append(options, object.get()));
}

// NNAPI takes its options as bits, in this order.
int nnapi_flags(const Settings& options) {
  const std::vector<std::string> names{"use_fp16", "use_nchw", "cpu_disabled", "cpu_only"};
  int flags = 0;
  for (const auto& [key, value] : options) {
    const auto bit = std::ranges::find(names, key);
    if (bit == names.end()) throw bad_input(unknown_name("option of the nnapi provider", key, names));
    if (!parse_bool(value)) throw bad_input("provider." + key + " takes true or false, not '" + value + "'");
    flags |= static_cast<int>(*parse_bool(value)) << (bit - names.begin());
  }
  return flags;
}

// The name that SessionOptionsAppendExecutionProvider takes in every release.
std::string generic_name(const Provider& provider) {
  if (provider.name == "xnnpack") return "XNNPACK";
  if (provider.name == "azure") return "AZURE";
  if (provider.name == "webgpu") return "WebGPU";
  if (provider.name == "nvtensorrtrtx") return "NvTensorRtRtx";
  return provider.full_name.substr(0, provider.full_name.rfind(kSuffix));
}

}  // namespace

std::string short_name(std::string_view provider) {
  const std::string name = lowercase(provider);
  return name.substr(0, name.rfind(lowercase(kSuffix)));
}

std::vector<Choice> available_providers(const Api& api) {
  char** names = nullptr;
  int count = 0;
  api.check(api->GetAvailableProviders(&names, &count));
  std::vector<Choice> providers;
  for (const char* name : std::span(names, count)) providers.push_back({short_name(name), name});
  api.check(api->ReleaseAvailableProviders(names, count));
  std::ranges::stable_partition(providers, [](const Choice& provider) { return provider.name == "cpu"; });
  return providers;
}

bool Provider::compiles() const {
  return name == "qnn" || name == "openvino" || name == "vitisai" || name == "nvtensorrtrtx";
}

bool Provider::needs_sizes() const {
  if (name == "tensorrt" && !options.contains("trt_profile_min_shapes")) return true;
  return captures_graph || name == "qnn" || name == "nnapi";
}

Provider requested_provider(const Api& api, const adapter::LoadRequest& request) {
  Provider provider =
      request.options.contains("plugin") ? plugin_provider(api, request) : built_in_provider(api, request);
  if (provider.is_cpu() && !provider.options.empty()) {
    throw bad_input("the cpu provider has no option '" + provider.options.begin()->first + "'");
  }
  apply_common_options(api, request, provider);
  return provider;
}

void append_provider(const Api& api, const Provider& provider, OrtSessionOptions* options) {
  if (provider.is_cpu()) return;
  const Arguments given(provider.options);
  const std::string& name = provider.name;
  if (provider.device != nullptr) {
    api.check(api->SessionOptionsAppendExecutionProvider_V2(options, api.environment(), &provider.device, 1,
                                                            given.keys.data(), given.values.data(), given.keys.size()));
  } else if (name == "cuda") {
    append_object(api, options, given, api->CreateCUDAProviderOptions, api->UpdateCUDAProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_CUDA_V2, api->ReleaseCUDAProviderOptions);
  } else if (name == "tensorrt") {
    append_object(api, options, given, api->CreateTensorRTProviderOptions, api->UpdateTensorRTProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_TensorRT_V2, api->ReleaseTensorRTProviderOptions);
    // Or what it declines would run on the CPU.
    append_provider(api, {.name = "cuda", .options = {{"device_id", provider.option("device_id", "0")}}}, options);
  } else if (name == "dnnl") {
    append_object(api, options, given, api->CreateDnnlProviderOptions, api->UpdateDnnlProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_Dnnl, api->ReleaseDnnlProviderOptions);
  } else if (name == "cann") {
    append_object(api, options, given, api->CreateCANNProviderOptions, api->UpdateCANNProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_CANN, api->ReleaseCANNProviderOptions);
  } else if (auto* const append = api.library().if_present<OrtStatus*(OrtSessionOptions*, int)>(
                 "OrtSessionOptionsAppendExecutionProvider_" + generic_name(provider));
             append != nullptr && (name == "nnapi" || (provider.options.empty() && name != "openvino"))) {
    api.check(append(options, nnapi_flags(provider.options)));  // NNAPI, ACL, ROCm and others predate named options
  } else {
    api.check(api->SessionOptionsAppendExecutionProvider(options, generic_name(provider).c_str(), given.keys.data(),
                                                         given.values.data(), given.keys.size()));
  }
}

}  // namespace nndyno::runtimes::ort

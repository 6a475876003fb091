#include "nndyno/runtimes/onnxruntime/providers.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/arguments.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::ort {
namespace {

constexpr std::string_view kSuffix = "ExecutionProvider";

const std::vector<std::string> kKnown{"acl",  "armnn",    "azure",   "cann",     "coreml", "cuda",    "dml",
                                      "dnnl", "migraphx", "nnapi",   "openvino", "qnn",    "rknpu",   "rocm",
                                      "snpe", "tensorrt", "vitisai", "vsinpu",   "webgpu", "xnnpack", "nvtensorrtrtx"};

// Makes `threads` and `fp16` mean on this provider what they mean elsewhere, and notes the precision that follows.
void apply_common_options(const Api& api, const adapter::LoadRequest& request, Provider& provider) {
  const auto value = [&](const char* key, const std::string& unless_given) {
    return provider.options.try_emplace(key, unless_given).first->second;
  };
  const auto enabled = [&](const char* key, bool unless_given) {
    return parse_bool(value(key, unless_given ? "1" : "0")).value_or(false);
  };
  const std::string& name = provider.name;
  if (name == "xnnpack") value("intra_op_num_threads", std::to_string(request.threads));
  if (name == "openvino") value("num_of_threads", std::to_string(request.threads));

  if (name == "cuda") {
    provider.precision = !api.since(18) || enabled("use_tf32", request.fp16) ? "tensorfloat32" : "float32";
  } else if (name == "tensorrt") {
    provider.precision = enabled("trt_fp16_enable", request.fp16) ? "float16" : "tensorfloat32";
  } else if (name == "nnapi") {
    provider.precision = enabled("use_fp16", request.fp16) ? "float16" : "float32";
    enabled("cpu_disabled", !enabled("cpu_only", false));  // or NNAPI falls back to its reference, unseen
  } else if (name == "qnn") {
    if (!provider.options.contains("backend_type")) value("backend_path", "libQnnHtp.so");
    enabled("enable_htp_fp16_precision", request.fp16);  // which not every Hexagon obeys, so the precision is unknown
  } else if (name == "cpu" || name == "xnnpack" || name == "dnnl" || name == "azure") {
    provider.precision = "float32";
  }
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

Provider requested_provider(const Api& api, const adapter::LoadRequest& request) {
  const auto available = available_providers(api);
  const auto name = chosen_accelerator({.accelerator = short_name(request.accelerator)}, names_of(available), kKnown,
                                       "onnxruntime " + api.version());
  Provider provider{name, std::ranges::find(available, name, &Choice::name)->description, request.under("provider.")};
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
  if (name == "cuda") {
    append_object(api, options, given, api->CreateCUDAProviderOptions, api->UpdateCUDAProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_CUDA_V2, api->ReleaseCUDAProviderOptions);
  } else if (name == "tensorrt") {
    append_object(api, options, given, api->CreateTensorRTProviderOptions, api->UpdateTensorRTProviderOptions,
                  api->SessionOptionsAppendExecutionProvider_TensorRT_V2, api->ReleaseTensorRTProviderOptions);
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

std::vector<PlacedOperator> recorded_placement(const Api& api, const OrtSession* session) {
  std::vector<PlacedOperator> placed;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto part_count = api.get<std::size_t>(api->Session_GetEpGraphAssignmentInfo, session, &parts);
  for (const OrtEpAssignedSubgraph* part : std::span(parts, part_count)) {
    const std::string provider = short_name(api.get<const char*>(api->EpAssignedSubgraph_GetEpName, part));
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto node_count = api.get<std::size_t>(api->EpAssignedSubgraph_GetNodes, part, &nodes);
    for (const OrtEpAssignedNode* node : std::span(nodes, node_count)) {
      placed.push_back({api.get<const char*>(api->EpAssignedNode_GetOperatorType, node), provider});
    }
  }
  return placed;
}

// The log has "All nodes placed on [X]. Number of nodes: 3", or "Node(s) placed on [X]..." and "  Type (name)" for
// each.
std::vector<PlacedOperator> logged_placement(const std::vector<std::string>& log) {
  constexpr std::string_view kMarker = " placed on [";
  std::vector<PlacedOperator> placed;
  for (auto line = log.begin(); line != log.end(); ++line) {
    const auto marker = line->find(kMarker);
    if (marker == std::string::npos) continue;
    const std::string provider = short_name(line->substr(marker + kMarker.size()));
    const bool listed = line->find("All nodes") == std::string::npos;
    for (auto count = parse_integer(trim(line->substr(line->rfind(':') + 1))).value_or(0); count > 0; --count) {
      const std::string_view node = listed && line + 1 != log.end() ? trim(*++line) : "";
      placed.push_back({std::string(node.substr(0, node.find(' '))), provider});
    }
  }
  return placed;
}

}  // namespace nndyno::runtimes::ort

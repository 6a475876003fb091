#include "nndyno/runtimes/onnxruntime/common_options.h"

#include <nlohmann/json.hpp>

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/onnxruntime/plugins.h"

namespace nndyno::runtimes::ort {
namespace {

// OpenVINO's plug-in takes its properties as JSON. Returns the precision, if that is ours to choose.
std::string configure_openvino(const Api& api, const adapter::LoadRequest& request, Provider& provider) {
  const std::string device = fact_of(api, provider.device, "ov_device");
  if (device.starts_with("NPU") || provider.options.contains("load_config")) return "";
  const bool halves =
      request.fp16 && mentions_any(fact_of(api, provider.device, "OPTIMIZATION_CAPABILITIES"), {"fp16"});
  auto properties = nlohmann::json::object();
  if (halves || request.fp32) properties["INFERENCE_PRECISION_HINT"] = halves ? "f16" : "f32";
  if (request.fp32) properties["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = "0";
  if (device == "CPU") properties["INFERENCE_NUM_THREADS"] = std::to_string(request.threads);
  if (!properties.empty()) provider.options["load_config"] = nlohmann::json{{device, properties}}.dump();
  return halves ? "float16" : request.fp32 ? "float32" : "";
}

// Each provider has its own word for it, which the user may give too.
void apply_graph_capture(const adapter::LoadRequest& request, Provider& provider) {
  // It captures unless told not to, and by itself does so again for new shapes and addresses.
  if (provider.name == "nvtensorrtrtx") {
    provider.options.try_emplace("enable_cuda_graph", request.flag("graph_capture").value_or(true) ? "1" : "0");
    return;
  }
  const Settings keys{
      {"cuda", "enable_cuda_graph"}, {"tensorrt", "trt_cuda_graph_enable"}, {"webgpu", "enableGraphCapture"}};
  const bool asked = request.flag("graph_capture").value_or(false);
  if (!keys.contains(provider.name)) {
    if (asked) throw bad_input("option graph_capture is for a GPU's provider, not " + provider.name);
    return;
  }
  const std::string& value = provider.options.try_emplace(keys.at(provider.name), asked ? "1" : "0").first->second;
  provider.captures_graph = parse_bool(value).value_or(false);
}

// A plug-in's device has been chosen already. Its CPU stands for the emulator of the NPU.
std::string qnn_backend(const Api& api, Provider& provider) {
  if (provider.device != nullptr) return runs_on_gpu(api, provider.device) ? "QnnGpu" : "QnnHtp";
  const auto asked = provider.options.extract("device_type");
  const Settings backends{{"cpu", "QnnCpu"}, {"gpu", "QnnGpu"}, {"npu", "QnnHtp"}};
  const auto backend = backends.find(asked ? lowercase(asked.mapped()) : "npu");
  if (backend == backends.end())
    throw bad_input("provider.device_type takes cpu, gpu or npu, not '" + asked.mapped() + "'");
  return backend->second;
}

}  // namespace

void apply_common_options(const Api& api, const adapter::LoadRequest& request, Provider& provider) {
  const auto value = [&](const char* key, const std::string& unless_given) {
    return provider.options.try_emplace(key, unless_given).first->second;
  };
  const auto enabled = [&](const char* key, bool unless_given) {
    const std::string given = value(key, unless_given ? "1" : "0");
    const auto flag = parse_bool(given);
    if (!flag) throw bad_input("provider." + std::string(key) + " takes true or false, not '" + given + "'");
    provider.options[key] = *flag ? "1" : "0";  // QNN would take "true" for off
    return *flag;
  };
  const std::string& name = provider.name;
  if (name == "xnnpack") value("intra_op_num_threads", std::to_string(request.threads));
  if (name == "openvino" && provider.device == nullptr) value("num_of_threads", std::to_string(request.threads));

  if (name == "cuda") {
    if (request.fp32 && api.since(18)) enabled("use_tf32", false);
    provider.precision = parse_bool(provider.option("use_tf32", "1")) == false ? "float32" : "tensorfloat32";
  } else if (name == "tensorrt") {
    provider.precision = enabled("trt_fp16_enable", request.fp16) ? "float16" : "tensorfloat32";
  } else if (name == "nnapi") {
    provider.precision = enabled("use_fp16", request.fp16) ? "float16" : "float32";
    enabled("cpu_disabled", !enabled("cpu_only", false));  // or NNAPI falls back to its reference, unseen
  } else if (name == "qnn") {
    const std::string backend = qnn_backend(api, provider);
    if (!provider.options.contains("backend_type")) value("backend_path", library_file(backend));
    // Not every Hexagon obeys it, so the precision is unknown.
    if (request.fp16 || request.fp32 || provider.options.contains("enable_htp_fp16_precision"))
      enabled("enable_htp_fp16_precision", request.fp16);
  } else if (name == "openvino" && provider.device != nullptr) {
    provider.precision = configure_openvino(api, request, provider);
  } else if (name == "cpu" || name == "xnnpack" || name == "webgpu" || name == "dnnl" || name == "azure") {
    provider.precision = "float32";
  }
  apply_graph_capture(request, provider);
}

}  // namespace nndyno::runtimes::ort

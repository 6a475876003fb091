#include "nndyno/report/minibench.h"

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/result/fields_json.h"

namespace nndyno {
namespace {

// ExecuTorch's codes, for a failure that came before it could give one.
constexpr int kInternal = 0x01;
constexpr int kInvalidProgram = 0x23;

// NAME_BACKEND_QUANT
Json model_of(const Result& result) {
  const std::string stem = Path(result.model.source).stem();
  const std::string point = result.name.substr(result.model_name().size());  // so that it passes for no plain result
  const std::vector<std::string> parts = split(stem, '_');
  if (parts.size() < 3 || std::ranges::count(parts.end() - 3, parts.end(), "") > 0) {
    return {{"name", stem + point}, {"backend", ""}, {"quantization", ""}};
  }
  return {{"name", join({parts.begin(), parts.end() - 2}, "_") + point},
          {"backend", parts[parts.size() - 2]},
          {"quantization", parts.back()}};
}

std::int64_t load_status(const Result& result) {
  if (result.costs) return 0;
  if (!result.fault) return kInternal;
  return result.fault->runtime_code.value_or(result.fault->kind == ErrorKind::bad_input ? kInvalidProgram : kInternal);
}

}  // namespace

std::string to_minibench_json(const Document& document) {
  Json entries = Json::array();
  for (const Result& result : document.results) {
    if (result.status == Status::skipped) continue;
    const auto device = std::ranges::find(document.devices, result.device, &DeviceRecord::name);
    const Machine machine = device != document.devices.end() ? device->before : Machine{};
    const auto add = [&](const char* metric, double value) {
      entries.push_back({{"benchmarkModel", model_of(result)},
                         {"metric", metric},
                         {"actualValue", value},
                         {"targetValue", 0.0},
                         {"deviceInfo",
                          {{"device", machine.brand},
                           {"arch", machine.model.empty() ? machine.cpu : machine.model},
                           {"os", machine.os},
                           {"totalMem", machine.memory_bytes},
                           {"availMem", machine.available_memory_bytes}}}});
    };
    if (result.latency) add("avg_inference_latency(ms)", result.latency->mean_ns / 1e6);
    if (result.costs) add("model_load_time(ms)", (result.costs->load_ns + result.costs->compile_ns) / 1e6);
    add("load_status", static_cast<double>(load_status(result)));
  }
  return json_text(entries);
}

}  // namespace nndyno

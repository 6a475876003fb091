#include <algorithm>
#include <numeric>

#include "nndyno/core/text.h"
#include "nndyno/report/report.h"
#include "nndyno/result/devices.h"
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

// Of the middle 80% of the runs, with minibench's rounding of the ranks.
double trimmed_mean_ns(const Latency& latency) {
  const Histogram& times = latency.histogram;
  const std::int64_t first = latency.count / 10;
  const std::int64_t last = latency.count * 9 / 10;
  double total = 0;
  std::int64_t rank = 0;
  for (std::size_t i = 0; i < std::min(times.values_ns.size(), times.counts.size()); ++i) {
    const std::int64_t from = std::clamp(rank, first, last);
    rank += times.counts[i];
    total += static_cast<double>(times.values_ns[i]) * static_cast<double>(std::clamp(rank, first, last) - from);
  }
  return total > 0 ? total / static_cast<double>(last - first) : latency.mean_ns;
}

}  // namespace

std::string to_minibench_json(const Document& document) {
  Json entries = Json::array();
  for (const Result& result : document.results) {
    if (result.status == Status::skipped) continue;
    const Machine* known = machine_of(document, result);
    const Machine machine = known != nullptr ? *known : Machine{};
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
    if (const auto& generation = result.generation) {
      add("generate_time(ms)",
          std::reduce(generation->gaps_ns.begin(), generation->gaps_ns.end(), generation->first_token_ns) / 1e6);
      if (generation->decode_tokens_per_s) add("token_per_sec", *generation->decode_tokens_per_s);
    } else if (result.latency) {
      add("avg_inference_latency(ms)", result.latency->mean_ns / 1e6);
      add("trimmean_inference_latency(ms)", trimmed_mean_ns(*result.latency) / 1e6);
    }
    if (result.costs) {
      add(result.generation ? "llm_model_load_time(ms)" : "model_load_time(ms)",
          (result.costs->load_ns + result.costs->compile_ns) / 1e6);
    }
    add("load_status", static_cast<double>(load_status(result)));
    if (result.costs && result.costs->memory) {
      add("ram_pss_usage(mb)", static_cast<double>(result.costs->memory->added_bytes) / (1 << 20));
    }
  }
  return json_text(entries);
}

}  // namespace nndyno

#include "nndyno/engine/precision.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/text.h"
#include "nndyno/result/in_force.h"

namespace nndyno {
namespace {

bool has_fusable_products(const ModelSummary& summary) {
  const Counts& operators = summary.operators;
  return operators.contains("DequantizeLinear") && (operators.contains("MatMul") || operators.contains("Gemm"));
}

}  // namespace

InForce with_true_precision(InForce in_force, const ModelSummary& summary) {
  const auto setting = in_force.settings.extract(kQuantizedProducts);
  const std::string said = setting ? setting.mapped() : "";
  if (!summary.quantized || (setting && said == in_force.precision)) return in_force;
  const bool heeds_file = said == kAsTheFileAsks || said == kInt8WhereFused;
  std::optional<std::string> integers = summary.activation_precision;
  if (!integers && heeds_file) integers = summary.product_precision;
  if (!integers && setting && (!heeds_file || (said == kInt8WhereFused && has_fusable_products(summary))))
    integers = in_force.settings[kQuantizedProducts] = heeds_file ? "int8" : said;  // the runtime's own choice
  if (integers) in_force.settings[kFloatPrecision] = std::exchange(in_force.precision, *integers);
  return in_force;
}

bool fp32_matters(const Job& job, const RuntimeInfo& runtime) {
  if (job.target.fp32 || job.target.fp16) return !job.target.fp32;
  if (runtime.accelerators.empty()) return false;
  const std::string accelerator = job.target.accelerator.value_or(runtime.accelerators.front().name);
  // One that the runtime does not list, such as a plug-in, may do anything.
  return std::ranges::count(runtime.accelerators, accelerator, &Choice::name) == 0 ||
         std::ranges::any_of(runtime.tunables, [&](const Tunable& one) {
           return one.option == "fp32" && one.accelerator == accelerator &&
                  (!one.quantized || (job.model->summary.quantized && !job.model->summary.activation_precision));
         });
}

bool fp32_matters(const Job& job, Device& device) try {
  return job.runnable() && fp32_matters(job, device.describe(job.target));
} catch (const Error&) {
  return false;  // the job meets the same error, and reports it
}

Job in_float32(const Job& job) {
  Job exact = job;
  exact.target.fp16 = false;
  exact.target.fp32 = true;
  exact.result = {.name = job.result.name,
                  .target = target_text(exact.target),
                  .device = job.result.device,
                  .model = job.result.model,
                  .test = job.result.test};
  return exact;
}

bool lowered_unasked(const Job& job) { return !job.target.fp16 && !job.target.fp32 && is_lowered(job.result.in_force); }

std::string fp32_advice(std::initializer_list<const Job*> jobs) {
  std::vector<std::string> causes;
  std::string flags;
  for (const Job* job : jobs) {
    if (!lowered_unasked(*job)) continue;
    const std::string flag = " --on " + in_float32(*job).result.target;
    if (flags == flag) continue;
    causes.push_back(fmt::format("{} computed in {}", job->result.target, job->result.in_force->precision));
    flags += flag;
  }
  return fmt::format("; the cause is that {}, and it passes with the option fp32:{}", join(causes, " and "), flags);
}

}  // namespace nndyno

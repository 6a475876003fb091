#include "nndyno/engine/same_answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "nndyno/agreement/outputs.h"
#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/hardware.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/in_force.h"

namespace nndyno {
namespace {

constexpr std::array kRankingOperators{"TFLite_Detection_PostProcess",
                                       "NON_MAX_SUPPRESSION_V4",
                                       "NON_MAX_SUPPRESSION_V5",
                                       "TOPK_V2",
                                       "NonMaxSuppression",
                                       "TopK"};

bool has_half_tensors(const ModelSummary& summary) {
  return summary.weights.contains("float16") || summary.weights.contains("bfloat16");
}

std::optional<std::string> problem_of(const agreement::OutputError& output, double tolerance) {
  const TensorError& error = output.error;
  if (error.mismatch) return error.mismatch;
  if (error.non_finite > 0)
    return fmt::format("has NaN or infinity in {} places where the other has not, or the reverse", error.non_finite);
  const agreement::Distance distance = agreement::distance_of(*output.actual, *output.expected, error);
  if (distance.relative <= tolerance) return std::nullopt;
  const std::string where = distance.part.empty()
                                ? fmt::format("(most at element {}, by {:.3g})", error.worst_index, error.max_abs)
                                : "at " + distance.part;
  return fmt::format("is off by {:.3g}% {}, and {:.3g}% is allowed", 100 * distance.relative, where, 100 * tolerance);
}

}  // namespace

double default_tolerance(const Job& reference, const Job& job) {
  const ModelSummary& summary = job.model->summary;
  const std::string_view theirs = float_precision(reference.result.in_force);
  const std::string_view ours = float_precision(job.result.in_force);
  // Integer weights alone add no rounding that the two sides do not share.
  const auto in_floats = [](const Job& one) {
    return !float_precision(one.result.in_force).empty() && !says(one.result.in_force, kFloatPrecision);
  };
  const bool integers = summary.activation_precision || summary.product_precision ||
                        (summary.quantized && !(in_floats(reference) && in_floats(job)));
  return agreement::between_targets(integers, {theirs, ours, has_half_tensors(summary) ? "float16" : "float32"});
}

bool rounding_can_reorder(const Job& reference, const Job& job) {
  const auto ranks = [&](const char* type) { return job.model->summary.operators.contains(type); };
  return default_tolerance(reference, job) > agreement::between_targets(false, {"float32"}) &&
         (job.model->parts || std::ranges::any_of(kRankingOperators, ranks));
}

std::optional<std::string> check_agreement(const std::vector<Tensor>& reference, const std::vector<Tensor>& outputs,
                                           double tolerance, Result& result) {
  std::optional<std::string> first_problem;
  result.output_checks.emplace();
  for (const agreement::OutputError& output : agreement::compare_outputs(outputs, reference)) {
    const std::string& name = output.expected->info.name;
    const auto problem = problem_of(output, tolerance);
    result.output_checks->push_back({name, !problem, output.error});
    if (problem && !first_problem) first_problem = fmt::format("output '{}' {}", name, *problem);
  }
  for (const std::string& name : agreement::extra_outputs(infos_of(outputs), infos_of(reference))) {
    const TensorError error{.mismatch = "is missing from the other"};
    result.output_checks->push_back({name, false, error});
    if (!first_problem) first_problem = fmt::format("output '{}' {}", name, *error.mismatch);
  }
  return first_problem;
}

std::optional<Warning> non_finite_warning(const std::vector<Tensor>& outputs) {
  std::optional<Warning> warning;
  for (const Tensor& output : outputs) {
    if (!has_non_finite(output)) continue;
    const std::vector<double> values = real_values(output);
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }) ||
        std::ranges::all_of(values, [](double value) { return std::isinf(value); })) {
      return Warning{Doubt::non_finite_output,
                     fmt::format("output '{}' holds NaN or infinity, which can run at another speed than real values; "
                                 "check the inputs",
                                 output.info.name)};
    }
    warning = Warning{Doubt::infinite_values, fmt::format("output '{}' holds some infinite values", output.info.name)};
  }
  return warning;
}

}  // namespace nndyno

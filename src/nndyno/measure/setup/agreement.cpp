#include "nndyno/measure/setup/agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace nndyno {
namespace {

constexpr double kFloat32 = 1e-3;
constexpr double kHalfPrecision = 0.05;
constexpr double kQuantized = 0.25;
constexpr std::array kRankingOperators{"TFLite_Detection_PostProcess",
                                       "NON_MAX_SUPPRESSION_V4",
                                       "NON_MAX_SUPPRESSION_V5",
                                       "TOPK_V2",
                                       "NonMaxSuppression",
                                       "TopK"};

bool has_half_tensors(const ModelSummary& summary) {
  return summary.weights.contains("float16") || summary.weights.contains("bfloat16");
}

// Indices and labels have no distance: what counts is how many differ.
double distance(const Tensor& expected, const TensorError& error) {
  const bool labels = !is_float(expected.info.dtype) && !is_complex(expected.info.dtype) && !expected.info.quantization;
  return labels ? static_cast<double>(error.outside) / static_cast<double>(std::max<std::int64_t>(error.elements, 1))
                : error.relative;
}

std::optional<std::string> problem_of(const Tensor& expected, const TensorError& error, double tolerance) {
  if (error.mismatch) return error.mismatch;
  if (error.non_finite > 0)
    return fmt::format("has NaN or infinity in {} places where the other has not, or the reverse", error.non_finite);
  if (distance(expected, error) <= tolerance) return std::nullopt;
  return fmt::format("is off by {:.3g}% (most at element {}, by {:.3g}), and {:.3g}% is allowed",
                     100 * distance(expected, error), error.worst_index, error.max_abs, 100 * tolerance);
}

}  // namespace

double default_tolerance(const Job& reference, const Job& job) {
  const ModelSummary& summary = job.model->summary;
  if (summary.quantized) return kQuantized;
  const auto lowered = [](const Job& one) {
    return one.result.in_force && one.result.in_force->precision != "float32";
  };
  return lowered(reference) || lowered(job) || has_half_tensors(summary) ? kHalfPrecision : kFloat32;
}

bool rounding_can_reorder(const Job& reference, const Job& job) {
  const auto ranks = [&](const char* type) { return job.model->summary.operators.contains(type); };
  return default_tolerance(reference, job) > kFloat32 && std::ranges::any_of(kRankingOperators, ranks);
}

std::optional<std::string> check_agreement(const std::vector<Tensor>& reference, const std::vector<Tensor>& outputs,
                                           double tolerance, Result& result) {
  const std::vector<TensorInfo> infos = infos_of(outputs);
  std::optional<std::string> first_problem;
  result.output_checks.emplace();
  for (std::size_t i = 0; i < reference.size(); ++i) {
    const Tensor& expected = reference[i];
    if (expected.info.dtype == DType::other) continue;
    const auto at = counterpart(expected.info, i, reference.size(), infos);
    const TensorError error = at ? tensor_error(outputs[*at], expected) : TensorError{.mismatch = "is missing"};
    const auto problem = problem_of(expected, error, tolerance);
    result.output_checks->push_back({expected.info.name, !problem, error});
    if (problem && !first_problem) first_problem = fmt::format("output '{}' {}", expected.info.name, *problem);
  }
  return first_problem;
}

}  // namespace nndyno

// docs/bench.md, suite.md, stress.md and layers.md each state their command's part of this.
#include "nndyno/agreement/policy.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/composite.h"

namespace nndyno::agreement {
namespace {

// The relative error that rounding may cause.
struct Allowance {
  double one_layer;
  double many_layers;
};
constexpr Allowance kFloat32{1e-4, 1e-3};
constexpr Allowance kFloat16{0.02, 0.05};
constexpr Allowance kBFloat16{0.03, 0.1};
constexpr Allowance kQuantized{0.15, 0.25};
// The same integer weights, with activations that each kernel rounds its own way.
constexpr double kBothQuantized = 0.05;
constexpr double kSteps = 2;
constexpr double kPartOfAStep = 1e-3;
constexpr double kNoise = 1e-7;  // so that a tensor of zeros has some tolerance

// TF32 multiplies with a fraction as short as float16's.
bool is_half(std::string_view precision) { return precision == "float16" || precision == "tensorfloat32"; }

Allowance allowance_of(std::initializer_list<std::string_view> precisions) {
  if (std::ranges::count(precisions, "bfloat16") > 0) return kBFloat16;
  return std::ranges::any_of(precisions, is_half) ? kFloat16 : kFloat32;
}

// Element by element. `atol` is a share of the largest expected value: rounding in a sum follows its terms.
Tolerance element_rounding(std::string_view precision) {
  if (precision == "float64") return {1e-6, 1e-5};
  if (precision == "float32") return {1e-5, 1e-3};
  if (precision == "bfloat16") return {3e-2, 3e-2};
  return {5e-3, 1e-2};
}

double largest_finite(const Tensor& tensor, double least) {
  for (const double value : real_values(tensor))
    least = std::isfinite(value) ? std::max(least, std::fabs(value)) : least;
  return least;
}

bool holds_floats(DType dtype) { return is_float(dtype) || is_complex(dtype); }

}  // namespace

double step_of(const TensorInfo& info) {
  const bool scaled = info.quantization && !info.quantization->scales.empty() && is_integer(info.dtype);
  return scaled ? std::ranges::max(info.quantization->scales) : 0;
}

double between_targets(bool quantized, std::initializer_list<std::string_view> precisions) {
  if (quantized) return kQuantized.many_layers;
  const bool lowered = std::ranges::any_of(precisions, [](std::string_view one) { return one != "float32"; });
  return std::max(allowance_of(precisions).many_layers, (lowered ? kFloat16 : kFloat32).many_layers);
}

Tolerance against_golden(const Tensor& golden, const Limits& limits, bool quantized_model, std::string_view precision) {
  if (is_composite(golden)) return against_golden(as_plain(golden), limits, quantized_model, precision);
  const DType dtype = golden.info.dtype;
  const double step = step_of(golden.info);
  if (step > 0 && (limits.steps || !limits.any())) return {(limits.steps.value_or(kSteps) + kPartOfAStep) * step, 0};
  if (limits.atol || limits.rtol) return {limits.atol.value_or(0), limits.rtol.value_or(0)};
  if (!holds_floats(dtype)) return {};

  std::string_view least = is_complex(dtype) ? "float32" : name_of(dtype);
  if (quantized_model || precision == "bfloat16") least = "bfloat16";  // about 8 bits, either way
  if (is_half(precision) && least != "bfloat16") least = precision;
  const auto [atol, rtol] = element_rounding(least);
  return {atol * largest_finite(golden, 1), rtol};
}

std::optional<double> part_against_golden(const Tensor& golden, const Limits& limits, bool quantized_model,
                                          std::string_view precision) {
  if (limits.atol || limits.rtol || !holds_floats(golden.info.dtype)) return std::nullopt;
  return quantized_model
             ? kQuantized.many_layers
             : std::max(allowance_of({precision, name_of(golden.info.dtype)}).many_layers, kFloat16.many_layers);
}

Tolerance under_load(const Tensor& quiet) {
  constexpr double kHalfPrecision = 1e-2;
  if (is_composite(quiet)) return under_load(as_plain(quiet));
  if (!holds_floats(quiet.info.dtype)) return {};
  return {largest_finite(quiet, 0) * (element_size(quiet.info.dtype) > 2 ? kFloat32.one_layer : kHalfPrecision), 0};
}

// What cancels out keeps the rounding of the numbers that it came from, so the scale is at least 1.
Tolerance against_reference(const Tensor& reference, std::string_view precision) {
  return {between_targets(false, {precision}) * largest_finite(reference, 1), 0};
}

bool is_exact(const std::array<std::string_view, 2>& precisions, bool quantized_model) {
  return !quantized_model && allowance_of({precisions[0], precisions[1]}).one_layer == kFloat32.one_layer;
}

std::optional<int> fraction_bits(const std::array<std::string_view, 2>& precisions) {
  if (std::ranges::count(precisions, "bfloat16") > 0) return 7;
  return std::ranges::any_of(precisions, is_half) ? std::optional(10) : std::nullopt;
}

LayerTolerance of_layer(const LayerArithmetic& layer, Reach reach) {
  const auto& [precisions, types, steps, quantized_model, quantized_sides, bounded] = layer;
  const double step = std::max(steps[0].value_or(0), steps[1].value_or(0));
  const double few_steps = (kSteps + kPartOfAStep) * step;
  const bool labels = step == 0 && !holds_floats(types[0]);
  const Allowance floats = allowance_of({precisions[0], precisions[1], name_of(types[0]), name_of(types[1])});

  if (reach == Reach::many_layers) {
    const double most = (quantized_model ? kQuantized : floats).many_layers;
    if (labels) return {.share = most};  // indices have no distance
    return {.atol = std::max(few_steps, kNoise), .relative = most};
  }
  if (labels)
    return {.atol = quantized_sides > 0 ? 1.0 : 0.0,
            .share = is_exact(precisions, quantized_model) ? 0 : floats.one_layer};
  if (quantized_sides == 0) return {.atol = kNoise, .relative = floats.one_layer};
  if (quantized_sides == 2 && steps[0] == steps[1])
    return {.atol = std::max(few_steps, kNoise), .relative = step > 0 ? floats.one_layer : kBothQuantized};
  return {.atol = bounded ? few_steps : kNoise, .relative = kQuantized.one_layer};
}

double quantized_layer_error() { return kQuantized.one_layer; }

LayerTolerance when_watched(std::string_view precision, bool quantized_model) {
  return {.atol = kNoise, .relative = quantized_model ? kBothQuantized : allowance_of({precision}).many_layers};
}

}  // namespace nndyno::agreement

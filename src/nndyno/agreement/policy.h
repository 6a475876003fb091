// When outputs agree: how far rounding alone may take them apart, for each kind of check. The worker uses it too.
#pragma once

#include <array>

#include "nndyno/core/records.h"

namespace nndyno::agreement {

// bench: the most that the distance may be between two targets of one model. A precision that is not known counts as
// float16.
double between_targets(bool quantized, std::initializer_list<std::string_view> precisions);

// The same between a model compiled from a cache and one compiled without. Threads may sum in another order.
inline constexpr double kFromCache = 1e-5;

// What a suite's file may say. Each absent part suits the output's type.
struct Limits {
  std::optional<double> atol;
  std::optional<double> rtol;
  std::optional<double> steps;  // of a quantised output

  bool any() const { return atol || rtol || steps; }
};

// suite: against a golden output. `precision` is the one in force.
Tolerance against_golden(const Tensor& golden, const Limits& limits, bool quantized_model, std::string_view precision);

// suite: the most that a part of such an output may be off, since that tolerance follows the largest value. Absent
// where the limits or the output's own steps decide.
std::optional<double> part_against_golden(const Tensor& golden, const Limits& limits, bool quantized_model,
                                          std::string_view precision);

// stress: against the same worker's quiet run.
Tolerance under_load(const Tensor& quiet);

// stress: a random graph against the reference runtime.
Tolerance against_reference(const Tensor& reference, std::string_view precision);

// How much of the model an error may stem from.
enum class Reach { one_layer, many_layers };

// One layer on the two sides of a diff.
struct LayerArithmetic {
  std::array<std::string_view, 2> precisions;
  std::array<DType, 2> types{};  // the reference's first
  std::array<std::optional<double>, 2> steps;
  bool quantized_model = false;  // on either side
  int quantized_sides = 0;       // on which this layer is quantised
  bool bounded = false;          // its range is fixed, as a softmax's is
};

// diff: a layer against the reference's.
LayerTolerance of_layer(const LayerArithmetic& layer, Reach reach);

// diff: the relative error that quantising one layer may add.
double quantized_layer_error();

// diff: a model's outputs with its layers exposed, against those without.
LayerTolerance when_watched(std::string_view precision, bool quantized_model);

// Whether both compute in float32 throughout, so that rounding hardly adds up.
bool is_exact(const std::array<std::string_view, 2>& precisions, bool quantized_model);

// How many bits of a float32's fraction are left in the lesser of these precisions. Absent for all of them.
std::optional<int> fraction_bits(const std::array<std::string_view, 2>& precisions);

// The largest real value of one step of a quantised tensor; 0 for any other.
double step_of(const TensorInfo& info);

}  // namespace nndyno::agreement

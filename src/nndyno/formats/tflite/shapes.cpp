#include "nndyno/formats/tflite/shapes.h"

#include <numeric>

#include "nndyno/core/containers.h"

namespace nndyno::shapes {
namespace {

constexpr std::string_view kUnaryBuiltins =
    "ABS CEIL COS CUMSUM DENSIFY DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU "
    "LOCAL_RESPONSE_NORMALIZATION LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX NEG PRELU QUANTIZE RELU RELU6 RELU_0_TO_1 "
    "RELU_N1_TO_1 REVERSE_V2 ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE TANH ZEROS_LIKE DYNAMIC_UPDATE_SLICE";
constexpr std::string_view kBroadcastBuiltins =
    "ADD ADD_N CAST DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_OR MAXIMUM "
    "MINIMUM MUL NOT_EQUAL POW SELECT SELECT_V2 SQUARED_DIFFERENCE SUB";
constexpr std::string_view kReducingBuiltins = "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM";
constexpr std::string_view kPoolBuiltins = "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D";
constexpr std::string_view kMovingBuiltins =
    "ARG_MAX ARG_MIN ASSIGN_VARIABLE BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_TO CONCATENATION DEPTH_TO_SPACE "
    "EMBEDDING_LOOKUP EXPAND_DIMS FILL GATHER GATHER_ND MIRROR_PAD NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 "
    "ONE_HOT PACK PAD PADV2 RANGE RANK READ_VARIABLE RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SCATTER_ND SHAPE "
    "SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TOPK_V2 TRANSPOSE UNPACK "
    "VAR_HANDLE WHERE";

// Each table of options begins with the padding, where 0 is SAME, and the strides across and down.
Shape windowed(const TfliteCall& call, std::int64_t height, std::int64_t width, std::int64_t channels) {
  const auto side = [&](std::int64_t size, std::int64_t reach, int stride) {
    return divided_up(call.option<std::int8_t>(0) == 0 ? size : size - reach + 1, call.option<std::int32_t>(stride));
  };
  const Shape& x = call.dims(0);
  return {x.at(0), side(x.at(1), height, 2), side(x.at(2), width, 1), channels};
}

Shape convolved(const TfliteCall& call) {
  const Shape& weights = call.dims(1);
  const bool depthwise = call.is("DEPTHWISE_CONV_2D");
  const auto reach = [&](int axis, int dilation) {
    return (weights.at(axis) - 1) * call.option<std::int32_t>(dilation + (depthwise ? 1 : 0), 1) + 1;
  };
  return windowed(call, reach(1, 5), reach(2, 4), weights.at(depthwise ? 3 : 0));
}

Shape factor_of(const TfliteCall& call, int input) {
  return call.option<std::uint8_t>(input) != 0 ? last_two_swapped(call.dims(input)) : call.dims(input);
}

Known strided_slice(const TfliteCall& call) {
  expect(call.option<std::int32_t>(2) == 0 && call.option<std::int32_t>(3) == 0 && call.option<std::uint8_t>(5) == 0);
  Known result = call.inputs.at(0);
  const Shape starts = call.inputs.at(1).integers();
  Shape dropped;
  expect(starts.size() < 32);
  for (std::int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    const auto masked = [&](int mask) { return (call.option<std::uint32_t>(mask) >> axis & 1U) != 0; };
    const std::int64_t step = call.inputs.at(3).integers().at(axis);
    const std::int64_t far = step > 0 ? INT32_MAX : -INT32_MAX;
    if (masked(4)) {
      dropped.push_back(axis);
      result = sliced(sliced(result, axis, starts[axis], INT32_MAX, 1), axis, 0, 1, 1);
    } else {
      result = sliced(result, axis, masked(0) ? -far : starts[axis],
                      masked(1) ? far : call.inputs.at(2).integers().at(axis), step);
    }
  }
  return reshaped(result, reduced(result.dims(), dropped, false));
}

Known with_axis(const Known& from, std::int64_t axis) {
  const std::size_t at = axis_in(axis, from.dims().size() + 1);
  return reshaped(from, chained({part_of(from.dims(), 0, at), {1}, part_of(from.dims(), at)}));
}

Known broadcast_builtin(const TfliteCall& call) {
  using Function = std::function<double(const std::vector<double>&)>;
  const Function function = call.is("ADD")    ? Function([](const auto& x) { return x.at(0) + x.at(1); })
                            : call.is("SUB")  ? Function([](const auto& x) { return x.at(0) - x.at(1); })
                            : call.is("MUL")  ? Function([](const auto& x) { return x.at(0) * x.at(1); })
                            : call.is("CAST") ? Function([](const auto& x) { return x.at(0); })
                                              : nullptr;
  const std::string& type = call.inputs.at(0).type;
  const bool of_sizes = is_among(type, "int32 int64") && (call.is("CAST") || call.option<std::int8_t>(0) == 0);
  return combined(call.inputs, type, of_sizes ? function : nullptr);
}

Shape builtin_shape(const TfliteCall& call) {
  const std::vector<Known>& in = call.inputs;
  if (call.is("FILL TRANSPOSE_CONV")) return in.at(0).integers();
  Shape x = call.dims(0);
  if (call.is(kUnaryBuiltins)) return x;
  if (call.is("CONV_2D DEPTHWISE_CONV_2D")) return convolved(call);
  if (call.is(kPoolBuiltins))
    return windowed(call, call.option<std::int32_t>(4), call.option<std::int32_t>(3), x.at(3));
  if (call.is("BATCH_MATMUL")) return multiplied(factor_of(call, 0), factor_of(call, 1));
  if (call.is("FULLY_CONNECTED")) {
    if (call.option<std::uint8_t>(2) == 0) x = reshaped({"", x}, {-1, call.dims(1).at(1)}).dims();
    return multiplied(x, last_two_swapped(call.dims(1)));
  }
  if (call.is("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")) return chained({{x.at(0)}, in.at(1).integers(), {x.at(3)}});
  if (call.is("EMBEDDING_LOOKUP")) return chained({x, part_of(call.dims(1), 1)});
  expect(call.is("PAD PADV2 MIRROR_PAD TILE"));
  const Shape by = in.at(1).integers();
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = call.is("TILE") ? x[i] * by.at(i) : x[i] + by.at(2 * i) + by.at(2 * i + 1);
  return x;
}

}  // namespace

Known output_of(const TfliteCall& call) {
  const std::vector<Known>& in = call.inputs;
  const Known& x = in.at(0);
  if (call.is(kBroadcastBuiltins)) return broadcast_builtin(call);
  if (call.is("SHAPE")) return list_of("int32", x.dims());
  if (call.is("RESHAPE")) return reshaped(x, in.at(1).integers());
  if (call.is("EXPAND_DIMS")) return with_axis(x, in.at(1).integers().at(0));
  if (call.is("TRANSPOSE")) return transposed(x, in.at(1).integers());
  if (call.is("BROADCAST_TO")) return expanded(x, in.at(1).integers());
  if (call.is("STRIDED_SLICE")) return strided_slice(call);
  if (call.is("CONCATENATION")) return concatenated(in, call.option<std::int32_t>(0));
  if (call.is("GATHER") && call.option<std::int32_t>(1) == 0)
    return gathered(x, in.at(1), call.option<std::int32_t>(0));
  if (call.is("PACK")) {
    const std::int64_t axis = call.option<std::int32_t>(1);
    return concatenated(mapped(in, [&](const Known& part) { return with_axis(part, axis); }), axis);
  }
  if (!call.is(kReducingBuiltins)) return {x.type, builtin_shape(call)};
  Known result{x.type, reduced(x.dims(), in.at(1).integers(), call.option<std::uint8_t>(0) != 0)};
  if (call.is("REDUCE_PROD") && x.values && product_of(*result.shape) == 1)
    result.values = {{std::accumulate(x.values->begin(), x.values->end(), 1.0, std::multiplies())}};
  return result;
}

std::optional<Product> product_in(const TfliteCall& call) {
  if (call.is("CONV_2D CONV_3D DEPTHWISE_CONV_2D TRANSPOSE_CONV")) return Product::convolution;
  return call.is("FULLY_CONNECTED BATCH_MATMUL") ? std::optional(Product::matrix_product) : std::nullopt;
}

std::int64_t macs_of(const TfliteCall& call, const Known& output) {
  if (!product_in(call)) {
    const auto lists = {kUnaryBuiltins, kBroadcastBuiltins, kReducingBuiltins, kPoolBuiltins, kMovingBuiltins};
    expect(std::ranges::any_of(lists, [&](std::string_view types) { return call.is(types); }));
    return 0;
  }
  const Shape& weights = call.dims(1);
  if (call.is("TRANSPOSE_CONV")) return product_of(chained({call.dims(2), part_of(weights, 0, 3)}));
  const Shape each = call.is("DEPTHWISE_CONV_2D") ? part_of(weights, 1, 3)
                     : call.is("CONV_3D")         ? part_of(weights, 0, 4)
                     : call.is("BATCH_MATMUL")    ? part_of(factor_of(call, 0), call.dims(0).size() - 1)
                                                  : part_of(weights, 1);
  return product_of(chained({output.dims(), each}));
}

}  // namespace nndyno::shapes

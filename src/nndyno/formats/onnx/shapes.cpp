#include "nndyno/formats/onnx/shapes.h"

#include <cmath>
#include <map>
#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"

namespace nndyno::shapes {
namespace {

using Numbers = const std::vector<double>&;

constexpr std::string_view kKeepShape =
    "Acos Acosh Asin Asinh Atan Atanh BatchNormalization BiasGelu BitwiseNot Celu Clip Cos Cosh CumSum Dropout Elu Erf "
    "Exp FastGelu Gelu GroupNormalization HardSigmoid HardSwish Hardmax InstanceNormalization LRN LayerNormalization "
    "LeakyRelu Log LogSoftmax LpNormalization MeanVarianceNormalization Mish PRelu QLinearLeakyRelu QLinearSigmoid "
    "QLinearSoftmax QuickGelu RMSNormalization RandomNormalLike RandomUniformLike Relu ReverseSequence RotaryEmbedding "
    "Round ScatterElements ScatterND Selu Shrink Sigmoid Sign SimplifiedLayerNormalization Sin Sinh Softmax Softplus "
    "Softsign Swish Tan Tanh ThresholdedRelu Trilu";
constexpr std::string_view kElementwise =
    "Abs Add BitShift BitwiseAnd BitwiseOr BitwiseXor Ceil Div Floor Identity Max Mean Min Mod Mul Neg Pow Reciprocal "
    "Sqrt Sub Sum";
constexpr std::string_view kLogical = "And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor";
constexpr std::string_view kReductions =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare";
constexpr std::string_view kPools = "AveragePool LpPool MaxPool QLinearAveragePool";
constexpr std::string_view kGlobalPools = "GlobalAveragePool GlobalLpPool GlobalMaxPool QLinearGlobalAveragePool";
constexpr std::string_view kSkipNorms = "SkipLayerNormalization SkipSimplifiedLayerNormalization";
constexpr std::string_view kOtherwiseWithoutProducts =
    "ArgMax ArgMin Cast CastLike Compress Concat ConstantOfShape DepthToSpace DequantizeLinear DynamicQuantizeLinear "
    "Expand EyeLike Flatten Gather GatherBlockQuantized GatherElements GatherND GridSample NonMaxSuppression NonZero "
    "OneHot Pad QLinearAdd QLinearConcat QLinearMul QuantizeLinear RandomNormal RandomUniform Range Reshape Resize "
    "RoiAlign Shape Size Slice SpaceToDepth Split Squeeze Tile TopK Transpose Unique Unsqueeze Upsample Where";
constexpr std::string_view kPacked = "MatMulNBits MatMulBnb4";
constexpr std::string_view kRecurrent = "GRU LSTM RNN";

// Of the operators with which exporters compute shapes.
std::function<double(Numbers)> arithmetic_of(const std::string& type) {
  static const std::map<std::string, std::function<double(Numbers)>> kFunctions{
      {"Abs", [](Numbers x) { return std::abs(x.at(0)); }},
      {"Add", [](Numbers x) { return x.at(0) + x.at(1); }},
      {"And", [](Numbers x) { return x.at(0) * x.at(1); }},
      {"Ceil", [](Numbers x) { return std::ceil(x.at(0)); }},
      {"Div", [](Numbers x) { return x.at(1) == 0 ? NAN : x.at(0) / x[1]; }},
      {"Equal", [](Numbers x) { return x.at(0) == x.at(1); }},
      {"Floor", [](Numbers x) { return std::floor(x.at(0)); }},
      {"Greater", [](Numbers x) { return x.at(0) > x.at(1); }},
      {"GreaterOrEqual", [](Numbers x) { return x.at(0) >= x.at(1); }},
      {"Identity", [](Numbers x) { return x.at(0); }},
      {"Less", [](Numbers x) { return x.at(0) < x.at(1); }},
      {"LessOrEqual", [](Numbers x) { return x.at(0) <= x.at(1); }},
      {"Max", [](Numbers x) { return std::ranges::max(x); }},
      {"Min", [](Numbers x) { return std::ranges::min(x); }},
      {"Mod", [](Numbers x) { return x.at(0) < 0 || x.at(1) <= 0 ? NAN : std::fmod(x[0], x[1]); }},
      {"Mul", [](Numbers x) { return x.at(0) * x.at(1); }},
      {"Neg", [](Numbers x) { return -x.at(0); }},
      {"Not", [](Numbers x) { return x.at(0) == 0; }},
      {"Or", [](Numbers x) { return x.at(0) + x.at(1); }},
      {"Pow", [](Numbers x) { return std::pow(x.at(0), x.at(1)); }},
      {"Sqrt", [](Numbers x) { return std::sqrt(x.at(0)); }},
      {"Sub", [](Numbers x) { return x.at(0) - x.at(1); }},
      {"Where", [](Numbers x) { return x.at(x.at(0) != 0 ? 1 : 2); }}};
  return value_at(kFunctions, type).value_or(nullptr);
}

Shape all_axes(std::size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

// The sides that a convolution's or a pool's window leaves.
Shape sides_after(const OnnxCall& call, const Shape& kernel) {
  expect(call.number("channels_last") == 0);
  Shape sides = part_of(call.dims(0), 2);
  const std::size_t rank = sides.size();
  const Shape strides = call.list("strides").value_or(Shape(rank, 1));
  const Shape dilations = call.list("dilations").value_or(Shape(rank, 1));
  const Shape pads = call.list("pads").value_or(Shape(2 * rank));
  const Shape more = call.list("output_padding").value_or(Shape(rank));
  const bool same = call.text("auto_pad").starts_with("SAME");
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t size = sides[i];
    const std::int64_t stride = strides.at(i);
    const std::int64_t reach = (kernel.at(i) - 1) * dilations.at(i) + 1 - pads.at(i) - pads.at(rank + i);
    if (call.is("ConvTranspose")) {
      sides[i] = same ? size * stride : (size - 1) * stride + reach + more.at(i);
    } else if (same) {
      sides[i] = divided_up(size, stride);
    } else if (call.number("ceil_mode") == 0) {
      sides[i] = divided_up(size - reach + 1, stride);
    } else {  // no window starts in the padding at the end
      sides[i] = std::min(divided_up(size - reach + stride, stride), divided_up(size + pads[i], stride));
    }
  }
  const Shape stated = call.list("output_shape").value_or(sides);
  return part_of(stated, stated.size() - rank);
}

// The size of each letter. The equation has no ellipsis.
std::map<char, std::int64_t> einsum_sizes(const OnnxCall& call, Shape& output) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  expect(arrow != std::string::npos && equation.find('.') == std::string::npos);
  std::map<char, std::int64_t> sizes;
  for (std::size_t input = 0; const std::string& letters : split(equation.substr(0, arrow), ',')) {
    const Shape& shape = call.dims(input++);
    for (std::size_t i = 0; i < letters.size(); ++i) sizes[letters[i]] = std::max(sizes[letters[i]], shape.at(i));
  }
  output = mapped(equation.substr(arrow + 2), [&](char letter) { return sizes.at(letter); });
  return sizes;
}

Shape left_factor(const OnnxCall& call) {
  expect(call.number("transBatchA") == 0 && call.number("transBatchB") == 0);
  return call.number("transA") != 0 ? last_two_swapped(call.dims(0)) : call.dims(0);
}

std::vector<Known> product_outputs(const OnnxCall& call, const OnnxProduct& product) {
  const Shape& x = call.dims(0);
  const Shape& weights = call.dims(product.weights);
  const auto type_at = [&](int input) { return call.has(input) ? call.inputs[input].type : "float32"; };
  const std::string type = call.is("ConvInteger MatMulInteger")   ? "int32"
                           : call.is("QLinearConv QLinearMatMul") ? type_at(7)
                           : call.is("QGemm")                     ? type_at(8)
                           : call.is("MatMulIntegerToFloat")      ? type_at(2)
                                                                  : type_at(0);
  if (product.kind == Product::convolution) {
    const std::int64_t channels = call.is("ConvTranspose") ? weights.at(1) * call.number("group", 1) : weights.at(0);
    return {{type, chained({{x.at(0), channels}, sides_after(call, part_of(weights, 2))})}};
  }
  if (call.is(kPacked)) return {{type, multiplied(x, {call.number("K"), call.number("N")})}};
  if (call.is(kRecurrent)) {
    expect(call.number("layout") == 0);
    const Known state{type, Shape{weights.at(0), x.at(1), call.dims(2).at(2)}};
    return {{type, chained({{x[0]}, *state.shape})}, state, state};
  }
  if (Shape output; call.is("Einsum")) {
    einsum_sizes(call, output);
    return {{type, output}};
  }
  return {{type, multiplied(left_factor(call), call.number("transB") != 0 ? last_two_swapped(weights) : weights)}};
}

Known slice_of(const OnnxCall& call) {
  const Shape starts = call.list("starts", 1).value_or(Shape());
  const Shape ends = call.list("ends", 2).value_or(Shape());
  const Shape axes = call.list("axes", 3).value_or(all_axes(starts.size()));
  const Shape steps = call.list("steps", 4).value_or(Shape(starts.size(), 1));
  Known result = call.inputs.at(0);
  for (std::size_t i = 0; i < starts.size(); ++i)
    result = sliced(result, axes.at(i), starts[i], ends.at(i), steps.at(i));
  return result;
}

std::vector<Known> split_of(const OnnxCall& call) {
  const std::int64_t axis = call.number("axis");
  const int count = call.node.output_size();
  const std::int64_t each = divided_up(call.dims(0).at(axis_in(axis, call.dims(0).size())), count);
  std::int64_t end = 0;
  return mapped(call.list("split", 1).value_or(Shape(count, each)), [&](std::int64_t size) {
    end += size;
    return sliced(call.inputs[0], axis, end - size, end, 1);
  });
}

Shape resized(const OnnxCall& call) {
  Shape shape = call.dims(0);
  expect(call.attribute("keep_aspect_ratio_policy") == nullptr || call.text("keep_aspect_ratio_policy") == "stretch");
  expect(call.text("coordinate_transformation_mode") != "tf_crop_and_resize");
  const Shape axes = call.list("axes").value_or(all_axes(shape.size()));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::int64_t& size = shape[axis_in(axes[i], shape.size())];
    size = call.has(3) ? call.inputs[3].integers().at(i)
                       : bounded(static_cast<double>(size) * call.inputs.at(call.has(2) ? 2 : 1).numbers().at(i));
  }
  return shape;
}

Shape padded(const OnnxCall& call) {
  Shape shape = call.dims(0);
  const Shape pads = call.list("pads", 1).value_or(Shape());
  const Shape axes = call.list("axes", 3).value_or(all_axes(shape.size()));
  for (std::size_t i = 0; i < axes.size(); ++i)
    shape[axis_in(axes[i], shape.size())] += pads.at(i) + pads.at(axes.size() + i);
  return shape;
}

// The operators that only give a tensor another shape.
std::optional<Shape> view_of(const OnnxCall& call) {
  Shape shape = call.dims(0);
  if (call.is("Reshape")) {
    Shape wanted = call.inputs.at(1).integers();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] == 0 && call.number("allowzero") == 0) wanted[i] = shape.at(i);
    }
    return wanted;
  }
  if (call.is("Flatten")) {
    const std::int64_t axis = call.number("axis", 1);
    const std::size_t at = axis < 0 ? axis_in(axis, shape.size()) : axis;
    return Shape{product_of(part_of(shape, 0, at)), product_of(part_of(shape, at))};
  }
  if (call.is("Squeeze")) {
    if (const auto axes = call.list("axes", 1)) return reduced(shape, *axes, false);
    std::erase(shape, 1);
    return shape;
  }
  if (!call.is("Unsqueeze")) return std::nullopt;
  const Shape axes = call.list("axes", 1).value_or(Shape());
  Shape wanted(shape.size() + axes.size(), kDynamic);
  for (const std::int64_t axis : axes) wanted[axis_in(axis, wanted.size())] = 1;
  for (std::size_t next = 0; std::int64_t& size : wanted) size = size == kDynamic ? shape.at(next++) : size;
  return wanted;
}

Known reduction_of(const OnnxCall& call) {
  const Known& x = call.inputs.at(0);
  Shape axes = call.list("axes", 1).value_or(Shape());
  if (axes.empty() && call.number("noop_with_empty_axes") == 0) axes = all_axes(x.dims().size());
  Known result{x.type, reduced(x.dims(), axes, call.number("keepdims", 1) != 0)};
  if (call.is("ReduceProd") && x.values && product_of(*result.shape) == 1)
    result.values = {{std::accumulate(x.values->begin(), x.values->end(), 1.0, std::multiplies())}};
  return result;
}

Known range_of(const OnnxCall& call) {
  const auto scalar = [&](int input) { return call.inputs.at(input).numbers().at(0); };
  expect(scalar(2) != 0);
  const std::int64_t count = std::max<std::int64_t>(bounded(std::ceil((scalar(1) - scalar(0)) / scalar(2))), 0);
  Known result{call.inputs[0].type, Shape{count}};
  if (count <= kMostValues)
    result.values =
        mapped(all_axes(count), [&](std::int64_t i) { return scalar(0) + static_cast<double>(i) * scalar(2); });
  return result;
}

// Those whose outputs' values may be known too.
std::optional<Known> with_values(const OnnxCall& call) {
  const std::vector<Known>& in = call.inputs;
  const Known& x = in.at(0);
  const std::int64_t rank = std::ssize(x.dims());
  if (call.is(kElementwise) || call.is(kLogical) || call.is("Where")) {
    const std::string type = call.is(kLogical) ? "bool" : in.back().type;
    return combined(in, call.is("Pow") ? x.type : type, arithmetic_of(call.node.op_type()));
  }
  if (call.is("Cast CastLike")) {
    const std::string type = call.has(1) ? in[1].type : onnx_type_name(static_cast<int>(call.number("to")));
    return combined({x}, type, arithmetic_of("Identity"));
  }
  if (const auto shape = view_of(call)) return reshaped(x, *shape);
  if (call.is("Shape")) return sliced(list_of("int64", x.dims()), 0, call.number("start"), call.number("end", rank), 1);
  if (call.is("Size")) return reshaped(list_of("int64", {product_of(x.dims())}), {});
  if (call.is("Gather")) return gathered(x, in.at(1), call.number("axis"));
  if (call.is("Concat")) return concatenated(in, call.number("axis"));
  if (call.is("Slice")) return slice_of(call);
  if (call.is("Expand")) return expanded(x, in.at(1).integers());
  if (call.is("Range")) return range_of(call);
  if (call.is(kReductions)) return reduction_of(call);
  if (call.is("Transpose")) {
    Shape reversed = all_axes(rank);
    std::ranges::reverse(reversed);
    return transposed(x, call.list("perm").value_or(reversed));
  }
  if (!call.is("ConstantOfShape")) return std::nullopt;
  const onnx::AttributeProto* value = call.attribute("value");
  const Known fill = value != nullptr ? known_from(tensor_of(value->t(), {})) : list_of("float32", {0});
  return expanded(reshaped(fill, {}), x.integers());
}

std::vector<Known> quantization_outputs(const OnnxCall& call) {
  const std::vector<Known>& in = call.inputs;
  const Shape& shape = call.dims(0);
  const auto stated = static_cast<int>(call.number("output_dtype"));
  if (call.is("DequantizeLinear")) return {{stated != 0 ? onnx_type_name(stated) : in.at(1).type, shape}};
  if (call.is("QuantizeLinear"))
    return {{stated != 0 ? onnx_type_name(stated) : call.has(2) ? in[2].type : "uint8", shape}};
  if (call.is("DynamicQuantizeLinear")) return {{"uint8", shape}, {"float32", Shape()}, {"uint8", Shape()}};
  if (call.is("QLinearAdd QLinearMul")) return {{in[0].type, broadcast(shape, call.dims(3))}};
  expect(call.is("QLinearConcat"));
  std::vector<Known> parts;
  for (std::size_t i = 2; i < in.size(); i += 3) parts.push_back({in[i].type, in[i].shape});
  return {concatenated(parts, call.number("axis"))};
}

// Of an operator whose output has its first input's type.
std::optional<Shape> shape_only(const OnnxCall& call) {
  Shape x = call.dims(0);
  if (call.is(kKeepShape)) return x;
  if (call.is(kPools))
    return chained({part_of(x, 0, 2), sides_after(call, call.list("kernel_shape").value_or(Shape()))});
  if (call.is(kGlobalPools) && call.number("channels_last") == 0)
    return reduced(x, part_of(all_axes(x.size()), 2), true);
  if (call.is("Resize Upsample")) return resized(call);
  if (call.is("Pad")) return padded(call);
  if (call.is("GatherElements")) return call.dims(1);
  if (call.is("GridSample")) return chained({part_of(x, 0, 2), part_of(call.dims(1), 1, x.size() - 1)});
  if (call.is("GatherND")) {
    const Shape& indices = call.dims(1);
    const std::size_t last = axis_in(-1, indices.size());
    return chained({part_of(indices, 0, last), part_of(x, call.number("batch_dims") + indices[last])});
  }
  if (call.is("Tile")) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] *= call.inputs.at(1).integers().at(i);
    return x;
  }
  if (call.is("GroupQueryAttention")) {  // without a key, the query holds all three
    const std::int64_t heads = call.number("num_heads");
    if (!call.has(1)) x.at(2) = divided_up(x.at(2) * heads, heads + 2 * call.number("kv_num_heads"));
    return x;
  }
  const std::int64_t block = call.number("blocksize");
  if (call.is("DepthToSpace"))
    return Shape{x.at(0), divided_up(x.at(1), block * block), x.at(2) * block, x.at(3) * block};
  if (!call.is("SpaceToDepth")) return std::nullopt;
  return Shape{x.at(0), product_of(Shape{x.at(1), block, block}), divided_up(x.at(2), block),
               divided_up(x.at(3), block)};
}

}  // namespace

bool OnnxCall::is(std::string_view types) const {
  return is_among(node.op_type(), types) && (node.domain().empty() || is_among(node.domain(), "ai.onnx com.microsoft"));
}

const onnx::AttributeProto* OnnxCall::attribute(std::string_view name) const {
  for (const onnx::AttributeProto& one : node.attribute()) {
    if (one.name() == name) return &one;
  }
  return nullptr;
}

std::int64_t OnnxCall::number(std::string_view name, std::int64_t otherwise) const {
  return attribute(name) != nullptr ? bounded(static_cast<double>(attribute(name)->i())) : otherwise;
}

std::string OnnxCall::text(std::string_view name) const {
  return attribute(name) != nullptr ? attribute(name)->s() : "";
}

std::optional<Shape> OnnxCall::list(std::string_view name, int input) const {
  if (has(input)) return inputs[input].integers();
  return attribute(name) != nullptr ? std::optional(mapped(attribute(name)->ints(), bounded)) : std::nullopt;
}

std::optional<OnnxProduct> product_in(const OnnxCall& call) {
  if (call.is("Conv ConvInteger ConvTranspose FusedConv")) return OnnxProduct{Product::convolution};
  if (call.is("QLinearConv")) return OnnxProduct{Product::convolution, 3};
  if (call.is("QLinearMatMul QGemm")) return OnnxProduct{Product::matrix_product, 3};
  if (call.is("MatMul MatMulInteger MatMulIntegerToFloat DynamicQuantizeMatMul FusedMatMul Gemm FusedGemm") ||
      call.is(kPacked) || call.is(kRecurrent) || (call.is("Einsum") && call.inputs.size() == 2))
    return OnnxProduct{Product::matrix_product};
  return std::nullopt;
}

std::vector<Known> outputs_of(const OnnxCall& call) {
  if (const auto product = product_in(call)) return product_outputs(call, *product);
  if (auto output = with_values(call)) return {std::move(*output)};
  const Known x{call.inputs[0].type, call.dims(0)};
  if (const auto shape = shape_only(call)) return {{x.type, shape}};
  if (call.is("Split")) return split_of(call);
  if (call.is(kSkipNorms)) return {x, {}, {}, x};
  if (call.is("ArgMax ArgMin"))
    return {{"int64", reduced(x.dims(), {call.number("axis")}, call.number("keepdims", 1) != 0)}};
  if (!call.is("TopK")) return quantization_outputs(call);
  Shape shape = x.dims();
  shape[axis_in(call.number("axis", -1), shape.size())] =
      call.has(1) ? call.inputs[1].integers().at(0) : call.number("k");
  return {{x.type, shape}, {"int64", shape}};
}

std::int64_t macs_of(const OnnxCall& call, const Known& output) {
  const auto product = product_in(call);
  if (!product) {
    const auto lists = {kKeepShape, kElementwise, kLogical,   kReductions,
                        kPools,     kGlobalPools, kSkipNorms, kOtherwiseWithoutProducts};
    expect(std::ranges::any_of(lists, [&](std::string_view types) { return call.is(types); }));
    return 0;
  }
  if (product->kind == Product::convolution) {
    const Shape& places = call.is("ConvTranspose") ? call.dims(0) : output.dims();
    return product_of(chained({places, part_of(call.dims(product->weights), 1)}));
  }
  if (call.is(kRecurrent)) {
    const Shape steps = part_of(call.dims(0), 0, 2);
    return product_of(chained({steps, call.dims(1)})) + product_of(chained({steps, call.dims(2)}));
  }
  if (Shape unused; call.is("Einsum"))
    return product_of(mapped(einsum_sizes(call, unused), [](const auto& letter) { return letter.second; }));
  const Shape left = left_factor(call);
  return product_of(chained({output.dims(), {left.at(left.size() - 1)}}));
}

}  // namespace nndyno::shapes

#include "nndyno/formats/random_graph.h"

#include <onnx-ml.pb.h>
#include <tflite_generated.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "nndyno/core/containers.h"

namespace nndyno {
namespace {

using Op = RandomOp;

struct OperatorNames {
  const char* onnx;
  int tflite;
};

// In the order of Op.
constexpr std::array<OperatorNames, 20> kOperatorNames{
    {{"", 0},         {"", 0},           {"Add", 0},        {"Sub", 41},        {"Mul", 18},  {"Max", 55},
     {"Min", 57},     {"Relu", 19},      {"Tanh", 28},      {"Sigmoid", 14},    {"Abs", 101}, {"Neg", 59},
     {"Softmax", 25}, {"Concat", 2},     {"Transpose", 39}, {"ReduceMean", 40}, {"Conv", 3},  {"Conv", 4},
     {"MaxPool", 17}, {"AveragePool", 1}}};

const OperatorNames& operator_names(Op op) { return kOperatorNames.at(static_cast<std::size_t>(op)); }
bool has_window(Op op) { return op >= Op::conv; }
std::string name_for(int tensor) { return "t" + std::to_string(tensor); }

// The standard's distributions differ between libraries, and a seed must mean the same graph everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  int between(int low, std::int64_t high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }

  std::vector<float> values(const Shape& shape, double scale = 1) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = static_cast<float>(between(-4096, 4096) * scale / 4096);
    return values;
  }

 private:
  std::mt19937_64 random_;
};

class Grower {
 public:
  explicit Grower(std::uint64_t seed) : dice_(seed) {}

  std::vector<RandomNode> grow() && {
    const Shape shape{dice_.between(1, 2), dice_.between(1, 14), dice_.between(1, 14), dice_.between(1, 20)};
    live_.push_back(leaf(Op::input, shape));
    for (int count = dice_.between(2, 12); count > 0; --count) {
      nodes_.push_back(next());
      live_.push_back(static_cast<int>(nodes_.size()) - 1);
    }
    return std::move(nodes_);
  }

 private:
  int leaf(Op op, const Shape& shape, double scale = 1) {
    nodes_.push_back({.op = op, .shape = shape, .values = dice_.values(shape, scale)});
    return static_cast<int>(nodes_.size()) - 1;
  }

  int any_live() { return live_[dice_.between(0, std::ssize(live_) - 1)]; }

  // An earlier tensor of that shape, or a new one.
  int operand(const Shape& shape) {
    const int earlier = any_live();
    return nodes_[earlier].shape == shape ? earlier : leaf(dice_.one_in(2) ? Op::input : Op::constant, shape);
  }

  RandomNode next() {
    const int first = dice_.one_in(4) ? any_live() : live_.back();
    RandomNode node{static_cast<Op>(dice_.between(static_cast<int>(Op::add), kOperatorNames.size() - 1)),
                    {first},
                    nodes_[first].shape};
    Shape other = node.shape;
    if (node.op <= Op::minimum) {
      for (std::int64_t& size : other) size = dice_.one_in(4) ? 1 : size;
      node.inputs.push_back(operand(other));
      if (dice_.one_in(2)) std::ranges::reverse(node.inputs);
    } else if (node.op == Op::concat) {
      const int axis = node.axes.emplace_back(dice_.between(0, 3));
      if (dice_.one_in(2) || element_count(other) > 4096) other[axis] = dice_.between(1, 3);
      node.inputs.push_back(operand(other));
      node.shape[axis] += other[axis];
    } else if (node.op == Op::transpose) {
      node.axes = {0, 1, 2, 3};
      for (int i = 3; i > 0; --i) std::swap(node.axes[i], node.axes[dice_.between(0, i)]);
      for (int i = 0; i < 4; ++i) node.shape[i] = other[node.axes[i]];
    } else if (node.op == Op::mean) {
      node.axes = dice_.one_in(2) ? std::vector{1, 2} : std::vector{dice_.between(0, 3)};
      for (const int axis : node.axes) node.shape[axis] = 1;
    } else if (has_window(node.op)) {
      add_window(node);
    }
    return node;
  }

  void add_window(RandomNode& node) {
    node.padded = dice_.one_in(2);
    node.window = dice_.between(1, node.padded ? 5 : std::min<std::int64_t>({5, node.shape[1], node.shape[2]}));
    node.stride = dice_.between(1, 2);
    for (const int axis : {1, 2})
      node.shape[axis] = (node.shape[axis] - (node.padded ? 1 : node.window)) / node.stride + 1;
    if (node.op != Op::conv && node.op != Op::depthwise) return;
    const std::int64_t channels = node.shape[3];
    const bool dense = node.op == Op::conv;
    if (dense) node.shape[3] = dice_.between(1, 20);
    const double scale = 2 / (node.window * std::sqrt(dense ? static_cast<double>(channels) : 1));
    node.inputs.push_back(leaf(Op::constant, {dense ? node.shape[3] : 1, node.window, node.window, channels}, scale));
    node.inputs.push_back(leaf(Op::constant, {node.shape[3]}));
  }

  Dice dice_;
  std::vector<RandomNode> nodes_;
  std::vector<int> live_;  // the tensors that an operator may take
};

onnx::NodeProto& add_node(onnx::GraphProto& graph, const char* type, const std::vector<std::string>& inputs,
                          const std::string& output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(type);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
  return node;
}

void set_list(onnx::NodeProto& node, const char* name, const std::vector<int>& values) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INTS);
  for (const int value : values) attribute.add_ints(value);
}

void set_number(onnx::NodeProto& node, const char* name, std::int64_t value) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

void declare(onnx::ValueInfoProto& value, int tensor, const Shape& shape) {
  value.set_name(name_for(tensor));
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const std::int64_t size : shape) type.mutable_shape()->add_dim()->set_dim_value(size);
}

// ONNX's windows slide over NCHW, so they stand between transposes.
void add_onnx_window(onnx::GraphProto& graph, const RandomNode& node, const Shape& before,
                     std::vector<std::string> inputs, const std::string& output) {
  const auto transposed = [&](const std::string& from, const std::string& to, const std::vector<int>& order) {
    set_list(add_node(graph, "Transpose", {from}, to), "perm", order);
    return to;
  };
  inputs[0] = transposed(inputs[0], output + "_in", {0, 3, 1, 2});
  if (inputs.size() > 1)
    inputs[1] = transposed(inputs[1], output + "_weights",
                           node.op == Op::conv ? std::vector{0, 3, 1, 2} : std::vector{3, 0, 1, 2});
  onnx::NodeProto& made = add_node(graph, operator_names(node.op).onnx, inputs, output + "_out");
  const auto padding = [&](int axis) {
    return std::max(0, static_cast<int>((node.shape[axis] - 1) * node.stride + node.window - before[axis]));
  };
  set_list(made, "kernel_shape", {node.window, node.window});
  set_list(made, "strides", {node.stride, node.stride});
  set_list(made, "pads", {padding(1) / 2, padding(2) / 2, (padding(1) + 1) / 2, (padding(2) + 1) / 2});
  if (node.op == Op::depthwise) set_number(made, "group", before[3]);
  transposed(output + "_out", output, {0, 2, 3, 1});
}

// With their number in TFLite's union of options.
std::pair<std::uint8_t, flatbuffers::uoffset_t> tflite_options(flatbuffers::FlatBufferBuilder& builder,
                                                               const RandomNode& node) {
  const std::int8_t padding = node.padded ? 0 : 1;
  switch (node.op) {
    case Op::conv:
      return {1, tflite::CreateConvOptions(builder, padding, node.stride, node.stride).o};
    case Op::depthwise:
      return {2, tflite::CreateDepthwiseOptions(builder, padding, node.stride, node.stride, 1).o};
    case Op::max_pool:
    case Op::average_pool:
      return {5, tflite::CreatePoolOptions(builder, padding, node.stride, node.stride, node.window, node.window).o};
    case Op::softmax:
      return {9, tflite::CreateSoftmaxOptions(builder, 1).o};
    case Op::concat:
      return {10, tflite::CreateConcatenationOptions(builder, node.axes[0]).o};
    case Op::mean:
      return {27, tflite::CreateReducerOptions(builder, true).o};
    case Op::add:
      return {11, tflite::CreateOpaque(builder).o};
    case Op::mul:
      return {21, tflite::CreateOpaque(builder).o};
    case Op::sub:
      return {28, tflite::CreateOpaque(builder).o};
    default:
      return {0, 0};
  }
}

Bytes bytes_of(const auto& items) {
  const ByteView view = std::as_bytes(std::span(items));
  return {view.begin(), view.end()};
}

}  // namespace

RandomGraph::RandomGraph(std::uint64_t seed) : nodes_(Grower(seed).grow()) {}

std::vector<RandomGraph> RandomGraph::smaller() const {
  std::vector<RandomGraph> graphs;
  if (operators().size() == 1) return graphs;
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    if (!nodes_[i].computes()) continue;
    graphs.emplace_back(*this).nodes_[i] = {.shape = nodes_[i].shape, .values = Dice(i).values(nodes_[i].shape)};
  }
  return graphs;
}

bool RandomGraph::used(int tensor) const {
  return std::ranges::any_of(nodes_,
                             [&](const RandomNode& node) { return std::ranges::count(node.inputs, tensor) > 0; });
}

std::vector<int> RandomGraph::input_tensors() const {
  std::vector<int> tensors;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    if (nodes_[i].op == Op::input && used(i)) tensors.push_back(i);
  }
  return tensors;
}

std::vector<int> RandomGraph::output_tensors() const {
  std::vector<int> tensors;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    if (nodes_[i].computes() && !used(i)) tensors.push_back(i);
  }
  return tensors;
}

std::vector<Tensor> RandomGraph::inputs() const {
  std::vector<Tensor> tensors;
  for (const int i : input_tensors())
    tensors.push_back(
        {{.name = name_for(i), .dtype = DType::float32, .shape = nodes_[i].shape}, bytes_of(nodes_[i].values)});
  return tensors;
}

std::vector<std::string> RandomGraph::operators() const {
  std::vector<std::string> names;
  for (const RandomNode& node : nodes_) {
    if (node.computes()) names.emplace_back(operator_names(node.op).onnx);
  }
  return names;
}

Bytes RandomGraph::as_onnx() const {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(13);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("random");
  for (const int i : input_tensors()) declare(*graph.add_input(), i, nodes_[i].shape);
  for (const int i : output_tensors()) declare(*graph.add_output(), i, nodes_[i].shape);
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const RandomNode& node = nodes_[i];
    const std::vector<std::string> names = mapped(node.inputs, name_for);
    if (node.op == Op::constant && used(i)) {
      onnx::TensorProto& constant = *graph.add_initializer();
      constant.set_name(name_for(i));
      constant.set_data_type(onnx::TensorProto::FLOAT);
      for (const std::int64_t size : node.shape) constant.add_dims(size);
      for (const float value : node.values) constant.add_float_data(value);
    } else if (has_window(node.op)) {
      add_onnx_window(graph, node, nodes_[node.inputs[0]].shape, names, name_for(i));
    } else if (node.computes()) {
      onnx::NodeProto& made = add_node(graph, operator_names(node.op).onnx, names, name_for(i));
      if (node.op == Op::concat) set_number(made, "axis", node.axes[0]);
      if (node.op == Op::transpose) set_list(made, "perm", node.axes);
      if (node.op == Op::mean) set_list(made, "axes", node.axes);
    }
  }
  return bytes_of(model.SerializeAsString());
}

Bytes RandomGraph::as_tflite() const {
  constexpr std::uint8_t kFloat32 = 0;
  constexpr std::uint8_t kInt32 = 2;
  flatbuffers::FlatBufferBuilder builder;
  std::vector buffers{tflite::CreateBuffer(builder)};
  std::vector<flatbuffers::Offset<tflite::Tensor>> tensors;
  const auto add_tensor = [&](const std::string& name, const Shape& shape, std::uint8_t type, ByteView data) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(data.data());
    const std::vector<std::uint8_t> stored(first, first + data.size());
    buffers.push_back(tflite::CreateBufferDirect(builder, data.empty() ? nullptr : &stored));
    const std::vector<int> sizes(shape.begin(), shape.end());
    tensors.push_back(tflite::CreateTensorDirect(builder, &sizes, type, buffers.size() - 1, name.c_str()));
    return static_cast<int>(tensors.size()) - 1;
  };
  std::vector<int> places(nodes_.size());
  const auto placed = [&](std::vector<int> numbers) {
    for (int& number : numbers) number = places[number];
    return numbers;
  };
  std::vector<flatbuffers::Offset<tflite::OperatorCode>> codes;
  std::vector<flatbuffers::Offset<tflite::Operator>> made;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const RandomNode& node = nodes_[i];
    if (!node.computes() && !used(i)) continue;
    places[i] =
        add_tensor(name_for(i), node.shape, kFloat32, node.op == Op::constant ? bytes_of(node.values) : Bytes());
    if (!node.computes()) continue;
    std::vector<int> operands = placed(node.inputs);
    if (node.op == Op::transpose || node.op == Op::mean)
      operands.push_back(add_tensor(name_for(i) + "_axes", {std::ssize(node.axes)}, kInt32, bytes_of(node.axes)));
    const int code = operator_names(node.op).tflite;
    codes.push_back(tflite::CreateOperatorCode(builder, static_cast<std::int8_t>(code), {}, 1, code));
    const auto [kind, options] = tflite_options(builder, node);
    const std::vector results{places[i]};
    made.push_back(tflite::CreateOperatorDirect(builder, codes.size() - 1, &operands, &results, kind, options));
  }
  const std::vector<int> fed = placed(input_tensors());
  const std::vector<int> read = placed(output_tensors());
  const std::vector subgraphs{tflite::CreateSubgraphDirect(builder, &tensors, &fed, &read, &made, "main")};
  tflite::FinishModelBuffer(builder, tflite::CreateModelDirect(builder, 3, &codes, &subgraphs, "random", &buffers));
  return bytes_of(std::span(builder.GetBufferPointer(), builder.GetSize()));
}

}  // namespace nndyno

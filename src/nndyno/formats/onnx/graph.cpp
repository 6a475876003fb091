#include <map>
#include <ostream>
#include <unordered_map>

#include "nndyno/formats/format.h"
#include "nndyno/formats/onnx/file.h"
#include "nndyno/formats/onnx/pieces.h"

namespace nndyno {
namespace {

using onnx::GraphProto;
using onnx::NodeProto;
using onnx::TensorProto;

const std::set<std::string> kKeepsQuantization{"MaxPool", "Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze"};
const std::set<std::string> kGivesNoTensor{"SequenceConstruct", "SequenceEmpty",   "SequenceErase", "SequenceInsert",
                                           "SequenceMap",       "SplitToSequence", "Optional",      "ZipMap"};

class OnnxGraph : public GraphFile {
 public:
  explicit OnnxGraph(const Path& path) : file_(path) {
    for (const OnnxInitializer& initializer : file_.initializers) {
      const TensorProto& header = initializer.header;
      Value& value = graph.values[id_of(header.name())];
      value.constant = true;
      value.info = {.name = header.name(),
                    .dtype = enum_named<DType>(onnx_type_name(header.data_type())).value_or(DType::other),
                    .shape = {header.dims().begin(), header.dims().end()}};
      initializers_[header.name()] = initializer.bytes;
    }
    for (const auto& sparse : file_.graph.sparse_initializer())
      graph.values[id_of(sparse.values().name())].constant = true;
    for (const auto& input : file_.graph.input()) {
      if (const ValueId id = declare(input); !graph.values[id].constant) graph.inputs.push_back(id);
    }
    std::vector<NodeProto> nodes;
    for (const ByteView bytes : file_.nodes) {
      for (const std::string& name : nodes.emplace_back(file_.parse<NodeProto>(bytes)).output()) {
        if (!name.empty()) id_of(name);
      }
    }
    for (const auto& value : file_.graph.value_info()) {
      if (ids_.contains(value.name())) declare(value);
    }
    for (const auto& output : file_.graph.output()) graph.outputs.push_back(declare(output));
    for (NodeProto& node : nodes) add_node(node);
    for (std::size_t i = 0; auto& name : modules_of(nodes, file_)) graph.nodes[i++].module_ = std::move(name);
    for (const NodeProto& node : nodes) note_quantization(node, nodes);
    release_pages();
  }

  void write(const Cut& cut, std::ostream& out) const override {
    const Slice slice(graph, cut);
    const std::set<ValueId> inputs(slice.inputs.begin(), slice.inputs.end());
    std::set<std::string> kept;
    Pieces pieces;
    for (const NodeId id : slice.nodes) {
      const Node& node = graph.nodes[id];
      for (const auto* ids : {&node.inputs, &node.outputs}) {
        for (const ValueId value : *ids) kept.insert(graph.values[value].info.name);
      }
      add_node_bytes(node, inputs, cut.standalone, pieces);
    }
    for (const OnnxInitializer& initializer : file_.initializers) {
      if (!kept.contains(initializer.header.name())) continue;
      if (cut.standalone && external_data(initializer.header)) {
        TensorProto tensor = initializer.header;
        inline_data(tensor, file_.path);
        pieces.add_field(GraphProto::kInitializerFieldNumber, tensor);
      } else {
        pieces.add_field(GraphProto::kInitializerFieldNumber, initializer.bytes);
      }
    }
    pieces.add(interface_of(cut, slice, kept).SerializeAsString());
    out << file_.model.SerializeAsString();
    pieces.write_as_field(onnx::ModelProto::kGraphFieldNumber, out);
    release_pages();
  }

 private:
  // The mapping stays valid, and the weights that were passed over no longer count as our memory.
  void release_pages() const { file_.file.release_pages(); }

  ValueId id_of(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name, graph.values.size());
    if (is_new) graph.values.push_back({.info = {.name = name, .unknown_rank = true}});
    return entry->second;
  }

  ValueId declare(const onnx::ValueInfoProto& declared) {
    const ValueId id = id_of(declared.name());
    if (!initializers_.contains(declared.name())) graph.values[id].info = info_of(declared);
    graph.values[id].is_tensor = !declared.has_type() || declared.type().has_tensor_type();
    return id;
  }

  void add_node(NodeProto& proto) {
    Node node{.name = proto.name(), .type = proto.op_type(), .position = graph.nodes.size()};
    std::set<std::string> local;
    const auto add_reads = [&](const NodeProto& reader) {
      const auto read = [&](const std::string& name) {
        if (ids_.contains(name) && !local.contains(name)) node.inputs.push_back(ids_.at(name));
      };
      std::ranges::for_each(reader.input(), read);
      local.insert(reader.output().begin(), reader.output().end());
      for (const onnx::AttributeProto& attribute : reader.attribute()) {
        for (const auto& input : attribute.g().input()) local.insert(input.name());
        for (const TensorProto& tensor : attribute.g().initializer()) local.insert(tensor.name());
        for (const auto& output : attribute.g().output()) read(output.name());
      }
      node.quantized = node.quantized || is_quantized_operator(reader.op_type());
    };
    walk(proto, add_reads, [](const TensorProto&) {});
    for (const std::string& name : proto.output()) {
      if (name.empty()) continue;
      node.outputs.push_back(ids_.at(name));
      if (kGivesNoTensor.contains(node.type)) graph.values[node.outputs.back()].is_tensor = false;
      if (node.type == "Constant") constant_nodes_[name] = node.position;
    }
    graph.nodes.push_back(std::move(node));
  }

  // Empty unless the input is a constant scalar or list.
  std::vector<double> numbers_of(const NodeProto& node, int input, const std::vector<NodeProto>& nodes) const {
    const std::string name = input < node.input_size() ? node.input(input) : "";
    TensorProto tensor;
    if (initializers_.contains(name)) file_.merge(initializers_.at(name), tensor);
    if (constant_nodes_.contains(name) && nodes[constant_nodes_.at(name)].attribute_size() == 1) {
      tensor = nodes[constant_nodes_.at(name)].attribute(0).t();
    }
    if (tensor.dims_size() > 1 || !enum_named<DType>(onnx_type_name(tensor.data_type()))) return {};
    return real_values(tensor_of(std::move(tensor), file_.path));
  }

  // In ONNX a tensor's scale is an input of the operators around it.
  void note_quantization(const NodeProto& node, const std::vector<NodeProto>& nodes) {
    if (node.input_size() == 0 || node.output_size() == 0) return;
    const bool reads = node.op_type() == "DequantizeLinear";
    const auto target = ids_.find(reads ? node.input(0) : node.output(0));
    if (target == ids_.end() || graph.values[target->second].constant) return;
    std::optional<Quantization>& quantization = graph.values[target->second].info.quantization;
    if (kKeepsQuantization.contains(node.op_type()) && ids_.contains(node.input(0))) {
      const auto& before = graph.values[ids_.at(node.input(0))].info.quantization;
      if (before && before->scales.size() == 1) quantization = before;
    }
    if (quantization || (!reads && !output_scale_place(node.op_type()))) return;
    const int place = reads ? 1 : *output_scale_place(node.op_type());
    const std::vector<double> scales = numbers_of(node, place, nodes);
    if (scales.empty()) return;
    std::vector<double> zero_points = numbers_of(node, place + 1, nodes);
    zero_points.resize(scales.size());
    quantization = {{scales.begin(), scales.end()}, {zero_points.begin(), zero_points.end()}, scales.size() > 1};
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.name() == "axis" && scales.size() > 1) quantization->axis = static_cast<int>(attribute.i());
    }
  }

  void add_node_bytes(const Node& node, const std::set<ValueId>& inputs, bool standalone, Pieces& pieces) const {
    const auto is_input = [&](ValueId id) { return inputs.contains(id); };
    if (!standalone && std::ranges::none_of(node.outputs, is_input)) {
      return pieces.add_field(GraphProto::kNodeFieldNumber, file_.nodes[node.position]);
    }
    auto proto = file_.parse<NodeProto>(file_.nodes[node.position]);
    for (std::string& name : *proto.mutable_output()) {
      if (!name.empty() && is_input(ids_.at(name))) name += kComputedSuffix;
    }
    if (standalone) walk(proto, [](const NodeProto&) {}, [&](TensorProto& tensor) { inline_data(tensor, file_.path); });
    pieces.add_field(GraphProto::kNodeFieldNumber, proto);
  }

  // All of the new graph but its nodes and initializers.
  GraphProto interface_of(const Cut& cut, const Slice& slice, std::set<std::string> kept) const {
    GraphProto result = file_.graph;
    result.clear_input();
    result.clear_output();
    result.clear_value_info();
    result.clear_sparse_initializer();
    for (const auto& sparse : file_.graph.sparse_initializer()) {
      if (kept.contains(sparse.values().name())) *result.add_sparse_initializer() = sparse;
    }
    for (const auto& input : file_.graph.input()) {
      const bool constant = graph.values[ids_.at(input.name())].constant;
      if (kept.contains(input.name()) || (cut.whole && !constant)) *result.add_input() = input;
    }
    for (const ValueId id : slice.inputs) {
      const Value& value = graph.values[id];
      if (!value.producer) continue;
      result.add_input()->set_name(value.info.name);
      describe(value.info, *result.mutable_input()->rbegin());
      kept.erase(value.info.name);
    }
    for (std::size_t i = 0; i < cut.outputs.size(); ++i) {
      result.add_output()->set_name(slice.output_names[i]);
      if (cut.standalone) describe(graph.values[cut.outputs[i]].info, *result.mutable_output()->rbegin());
      kept.erase(slice.output_names[i]);
    }
    for (const auto& value : file_.graph.value_info()) {
      if (kept.contains(value.name())) *result.add_value_info() = value;
    }
    return result;
  }

  OnnxFile file_;
  std::unordered_map<std::string, ValueId> ids_;
  std::unordered_map<std::string, ByteView> initializers_;
  std::unordered_map<std::string, std::size_t> constant_nodes_;
};

}  // namespace

void describe(const TensorInfo& info, onnx::ValueInfoProto& value) {
  if (info.dtype == DType::other) return;
  onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx_type(info.dtype));
  if (info.unknown_rank) return;
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const std::int64_t size : info.shape) {
    onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
    if (size >= 0) dim.set_dim_value(size);
  }
}

std::unique_ptr<GraphFile> open_onnx_graph(const Path& path, const std::string& /*signature*/) {
  return std::make_unique<OnnxGraph>(path);
}

}  // namespace nndyno

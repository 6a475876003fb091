#include "nndyno/formats/onnx/file.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

using onnx::GraphProto;
using onnx::ModelProto;
using onnx::TensorProto;

bool holds_data(int field) {
  static const std::set<int> kData{TensorProto::kRawDataFieldNumber,    TensorProto::kFloatDataFieldNumber,
                                   TensorProto::kInt32DataFieldNumber,  TensorProto::kInt64DataFieldNumber,
                                   TensorProto::kDoubleDataFieldNumber, TensorProto::kUint64DataFieldNumber,
                                   TensorProto::kStringDataFieldNumber};
  return kData.contains(field);
}

Signature signature_of(const OnnxFile& file) {
  std::set<std::string> constants;
  for (const OnnxInitializer& initializer : file.initializers) constants.insert(initializer.header.name());
  Signature signature;
  for (const onnx::ValueInfoProto& input : file.graph.input()) {
    if (!constants.contains(input.name())) signature.inputs.push_back(info_of(input));
  }
  for (const onnx::ValueInfoProto& output : file.graph.output()) signature.outputs.push_back(info_of(output));
  return signature;
}

std::string version_of(const ModelProto& model) {
  std::vector<std::string> parts{fmt::format("IR {}", model.ir_version())};
  for (const onnx::OperatorSetIdProto& set : model.opset_import()) {
    parts.push_back(fmt::format("{} {}", set.domain().empty() ? "opset" : set.domain(), set.version()));
  }
  return join(parts);
}

void count_node(ModelSummary& summary, const onnx::NodeProto& node) {
  count_operator(summary, node.domain(), node.op_type());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (node.op_type() == "EPContext" && attribute.name() == "source") ++summary.backends[attribute.s()];
    if (attribute.name() == kAccuracyLevel) note_accuracy_level(summary, attribute.i());
  }
}

}  // namespace

bool for_each_wire_field(ByteView bytes, const std::function<void(const WireField&)>& visit) {
  const int size = static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()), size);
  while (in.CurrentPosition() < size) {
    const int start = in.CurrentPosition();
    const std::uint32_t tag = in.ReadTag();
    const std::uint32_t kind = tag & 7;
    std::uint64_t value = 0;
    if (tag < 8 || (kind != 0 && kind != 1 && kind != 2 && kind != 5)) return false;
    if ((kind == 0 || kind == 2) && !in.ReadVarint64(&value)) return false;
    const std::uint64_t length = kind == 2 ? value : kind == 1 ? 8 : kind == 5 ? 4 : 0;
    const int body = in.CurrentPosition();
    const bool whole = length <= INT_MAX && in.Skip(static_cast<int>(length));
    WireField field{static_cast<int>(tag >> 3), whole ? bytes.subspan(start, body - start + length) : ByteView()};
    if (kind == 2) field.message = whole ? bytes.subspan(body, length) : ByteView();
    visit(field);
    if (!whole) return false;
  }
  return true;
}

// ONNX has no magic number.
bool looks_like_onnx(ByteView bytes) {
  bool has_version = false;
  bool has_graph = false;
  for_each_wire_field(bytes, [&](const WireField& field) {
    has_version = has_version || (field.number == ModelProto::kIrVersionFieldNumber && field.whole.size() == 2);
    has_graph = has_graph || (field.number == ModelProto::kGraphFieldNumber && field.message);
  });
  return has_version && has_graph && bytes.front() == std::byte{ModelProto::kIrVersionFieldNumber << 3};
}

OnnxFile::OnnxFile(const Path& model_path) : path(model_path), file(model_path) {
  if (file.bytes().size() > INT_MAX) {
    throw bad_input(path.string() + " is over 2 GB, which ONNX does not allow; save it with external data");
  }
  const auto take_apart = [&](ByteView bytes, const std::function<void(const WireField&)>& visit) {
    if (!for_each_wire_field(bytes, visit)) throw damaged_model(path, "ONNX");
  };
  const auto add_initializer = [&](ByteView bytes) {
    TensorProto& header = initializers.emplace_back(TensorProto(), bytes).header;
    take_apart(bytes, [&](const WireField& field) {
      if (!holds_data(field.number)) merge(field.whole, header);
    });
  };
  const auto add_to_graph = [&](const WireField& field) {
    if (field.message && field.number == GraphProto::kNodeFieldNumber) return nodes.push_back(*field.message);
    if (field.message && field.number == GraphProto::kInitializerFieldNumber) return add_initializer(*field.message);
    merge(field.whole, graph);
  };
  take_apart(file.bytes(), [&](const WireField& field) {
    if (field.message && field.number == ModelProto::kGraphFieldNumber) return take_apart(*field.message, add_to_graph);
    merge(field.whole, model);
  });
  if (model.ir_version() >= 3 && model.opset_import().empty()) throw damaged_model(path, "ONNX");
}

void OnnxFile::merge(ByteView bytes, google::protobuf::MessageLite& into) const {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  if (!into.MergeFromCodedStream(&in)) throw damaged_model(path, "ONNX");
}

void walk(onnx::NodeProto& node, const std::function<void(onnx::NodeProto&)>& visit_node,
          const std::function<void(TensorProto&)>& visit_tensor) {
  const auto walk_graph = [&](GraphProto& graph) {
    for (TensorProto& tensor : *graph.mutable_initializer()) visit_tensor(tensor);
    for (onnx::NodeProto& inner : *graph.mutable_node()) walk(inner, visit_node, visit_tensor);
  };
  visit_node(node);
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) visit_tensor(*attribute.mutable_t());
    if (attribute.has_g()) walk_graph(*attribute.mutable_g());
    for (TensorProto& tensor : *attribute.mutable_tensors()) visit_tensor(tensor);
    for (GraphProto& graph : *attribute.mutable_graphs()) walk_graph(graph);
  }
}

bool is_quantized_operator(std::string_view type) {
  const auto has = [&](std::string_view part) { return type.find(part) != std::string_view::npos; };
  return has("uantize") || has("Integer") || has("NBits") || has("Bnb4") || type.starts_with("QLinear") ||
         type.starts_with("QOrdered") || type == "QGemm" || type == "QAttention" || type == "QMoE";
}

std::optional<int> output_scale_place(const std::string& type) {
  static const std::map<std::string, int> kPlaces{
      {"QuantizeLinear", 1},   {"QLinearConv", 6},        {"QLinearMatMul", 6},  {"QLinearAdd", 6},
      {"QLinearMul", 6},       {"QLinearConcat", 0},      {"QGemm", 7},          {"QLinearSigmoid", 3},
      {"QLinearLeakyRelu", 3}, {"QLinearAveragePool", 3}, {"QLinearSoftmax", 3}, {"QLinearGlobalAveragePool", 3}};
  return kPlaces.contains(type) ? std::optional(kPlaces.at(type)) : std::nullopt;
}

void count_operator(ModelSummary& summary, const std::string& domain, const std::string& type) {
  ++summary.operators[domain.empty() || domain == "ai.onnx" ? type : domain + "." + type];
  summary.quantized = summary.quantized || is_quantized_operator(type);
  const bool of_weights = type.starts_with("Dequantize") || type == "GatherBlockQuantized" || type == "QMoE" ||
                          type.ends_with("NBits") || type.ends_with("Bnb4");
  if (is_quantized_operator(type) && !of_weights) summary.activation_precision = "int8";
}

// Levels 2 and 3 allow 16-bit floats, which the kernels do not use for float32 activations.
void note_accuracy_level(ModelSummary& summary, std::int64_t level) {
  if (level == 4) summary.product_precision = "int8";
}

ModelSummary summarize_onnx(const Path& path) {
  OnnxFile file(path);
  ModelSummary summary{.format = ModelFormat::onnx,
                       .version = version_of(file.model),
                       .producer = std::string(trim(file.model.producer_name() + " " + file.model.producer_version())),
                       .signatures = {signature_of(file)}};
  std::map<std::string, std::uint64_t> needed_bytes;
  const auto add_node = [&](const onnx::NodeProto& node) { count_node(summary, node); };
  const auto add_tensor = [&](const TensorProto& tensor) {
    count_weights(summary, onnx_type_name(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()});
    if (const auto data = external_data(tensor)) {
      std::uint64_t& needed = needed_bytes[data->location];
      needed = std::max(needed, data->offset + data->length.value_or(0));
    }
  };
  for (const OnnxInitializer& initializer : file.initializers) add_tensor(initializer.header);
  for (const ByteView bytes : file.nodes) {
    auto node = file.parse<onnx::NodeProto>(bytes);
    walk(node, add_node, add_tensor);
  }
  for (onnx::FunctionProto& function : *file.model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) walk(node, add_node, add_tensor);
  }
  for (const auto& [name, size] : needed_bytes) {
    if (Path(name).is_absolute() || Path(name).lexically_normal().string().starts_with("../")) {
      throw bad_input(fmt::format("{} keeps weights in {}, outside its own folder", path.string(), name));
    }
    check_weight_file(path, name, size);
    summary.external_files.push_back(name);
  }
  return summary;
}

static Metadata onnx_metadata(const Path& path) {
  const OnnxFile file(path);
  Metadata found;
  for (const onnx::StringStringEntryProto& entry : file.model.metadata_props()) found[entry.key()] = entry.value();
  return found;
}

const Registration<Format> kOnnx({.id = ModelFormat::onnx,
                                  .title = "ONNX",
                                  .extension = ".onnx",
                                  .recognises = looks_like_onnx,
                                  .summarize = summarize_onnx,
                                  .metadata = onnx_metadata,
                                  .open_graph = open_onnx_graph,
                                  .open_mixer = open_onnx_mixer,
                                  .count_work = count_onnx_work,
                                  .standalone_cuts = true,
                                  .state = State::none});

}  // namespace nndyno

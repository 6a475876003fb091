
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/openvino/xml.h"

namespace nndyno {
namespace {

using openvino::attribute;
using openvino::info_of;

// From "f32", or from a port's "FP32".
std::string element_type_name(std::string_view theirs) {
  static const std::map<std::string, std::string> kKinds{{"f", "float"}, {"fp", "float"}, {"bf", "bfloat"},
                                                         {"i", "int"},   {"u", "uint"},   {"boolean", "bool"}};
  const std::string name = lowercase(theirs);
  const std::string kind = name.substr(0, name.find_first_of("0123456789"));
  return kKinds.contains(kind) ? kKinds.at(kind) + name.substr(kind.size()) : name;
}

Signature net_signature(pugi::xml_node net) {
  std::map<std::string, pugi::xml_node> layers;
  std::map<std::string, pugi::xml_node> edge_into;
  for (const pugi::xml_node layer : net.child("layers")) layers[attribute(layer, "id")] = layer;
  for (const pugi::xml_node edge : net.child("edges")) edge_into[attribute(edge, "to-layer")] = edge;

  Signature signature;
  for (const pugi::xml_node layer : net.child("layers")) {
    if (attribute(layer, "type") == "Parameter") {
      signature.inputs.push_back(info_of(layer.child("output").child("port"), attribute(layer, "name")));
      signature.inputs.back().unknown_rank = attribute(layer.child("data"), "shape") == "...";
    } else if (attribute(layer, "type") == "Result") {
      const pugi::xml_node edge = edge_into[attribute(layer, "id")];
      const pugi::xml_node source = layers[attribute(edge, "from-layer")];
      const auto port = source.child("output").find_child_by_attribute("id", edge.attribute("from-port").value());
      signature.outputs.push_back(info_of(port, attribute(source, "name")));
    }
  }
  return signature;
}

// Visits the layers of loops' and branches' bodies too.
struct LayerCounter : pugi::xml_tree_walker {
  ModelSummary summary{.format = ModelFormat::openvino};
  std::uint64_t weight_bytes = 0;

  bool for_each(pugi::xml_node& layer) override {
    if (std::string_view(layer.name()) != "layer") return true;
    const std::string type = attribute(layer, "type");
    if (type == "ReadValue") add_state(layer);
    if (type == "Const") {
      add_constant(layer);
    } else if (type != "Parameter" && type != "Result") {
      ++summary.operators[type];
      summary.quantized = summary.quantized || type == "FakeQuantize";
      if (type == "FakeQuantize") summary.activation_precision = "int8";
    }
    return true;
  }

  // A cache is open in its batch and its length. optimum-intel's recurrent states are open only in their batch.
  void add_state(pugi::xml_node layer) {
    constexpr std::int64_t kMostSize = 1 << 16;
    TensorInfo state = info_of(layer.child("output").child("port"), "");
    Shape& shape = state.shape;
    const auto open = std::erase(shape, kDynamic);
    const bool grows = open == 2 && shape.size() == 2;
    const bool recurrent = open == 1 && (shape.size() == 2 || shape.size() == 3) &&
                           attribute(layer.child("data"), "variable_id").starts_with("cache_params.");
    if ((!grows && !recurrent) || std::ranges::min(shape) < 1 || std::ranges::max(shape) > kMostSize) return;
    DecoderFacts& facts = summary.decoder ? *summary.decoder : summary.decoder.emplace();
    if (grows) {
      facts.cache_values_per_token = facts.cache_values_per_token.value_or(0) + shape[0] * shape[1];
    } else {
      const auto bytes = static_cast<std::int64_t>(element_size(state.dtype)) * element_count(shape);
      facts.cache_bytes = facts.state_bytes = facts.state_bytes.value_or(0) + bytes;
    }
  }

  void add_constant(pugi::xml_node layer) {
    static const std::set<std::string> kCompressed{"int8", "uint8", "int4", "uint4", "nf4"};
    const pugi::xml_node data = layer.child("data");
    const std::string type = element_type_name(attribute(data, "element_type"));
    const Shape shape = info_of(layer.child("output").child("port"), "").shape;
    count_weights(summary, type, shape);
    summary.quantized = summary.quantized || (shape.size() > 1 && kCompressed.contains(type));
    weight_bytes = std::max<std::uint64_t>(weight_bytes,
                                           data.attribute("offset").as_ullong() + data.attribute("size").as_ullong());
  }
};

}  // namespace

TensorInfo openvino::info_of(pugi::xml_node port, const std::string& fallback_name) {
  const std::string names = attribute(port, "names");
  TensorInfo info{.name = names.empty() ? fallback_name : split(names, ',').front(),
                  .dtype = enum_named<DType>(element_type_name(attribute(port, "precision"))).value_or(DType::other)};
  for (const pugi::xml_node dim : port.children("dim")) info.shape.push_back(dim.text().as_llong(kDynamic));
  return info;
}

pugi::xml_document openvino::load(const Path& path) {
  pugi::xml_document document;
  if (!document.load_file(path.c_str()) || !document.child("net").child("layers"))
    throw damaged_model(path, "OpenVINO");
  return document;
}

ModelSummary summarize_openvino(const Path& path) {
  const pugi::xml_document document = openvino::load(path);
  pugi::xml_node net = document.child("net");
  LayerCounter counter;
  net.traverse(counter);
  ModelSummary& summary = counter.summary;
  summary.version = "IR " + attribute(net, "version");
  if (const pugi::xml_node version = net.child("rt_info").child("Runtime_version")) {
    summary.producer = "OpenVINO " + attribute(version, "value");
  }
  summary.signatures = {net_signature(net)};
  if (counter.weight_bytes > 0) {
    summary.external_files = {path.filename().replace_extension(".bin")};
    check_weight_file(path, summary.external_files.front(), counter.weight_bytes);
  }
  return summary;
}

bool looks_like_openvino(ByteView bytes) {
  const std::string_view head(reinterpret_cast<const char*>(bytes.data()), std::min<std::size_t>(bytes.size(), 4096));
  return head.find("<net ") != std::string_view::npos && head.find('\0') == std::string_view::npos;
}

const Registration<Format> kOpenvino({.id = ModelFormat::openvino,
                                      .title = "OpenVINO",
                                      .extension = ".xml",
                                      .shares_extension = true,
                                      .recognises = looks_like_openvino,
                                      .summarize = summarize_openvino,
                                      .open_graph = open_openvino_graph,
                                      .state = State::slow_to_reset});

}  // namespace nndyno

#include <map>

#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/openvino/xml.h"

namespace nndyno {
namespace {

using openvino::attribute;
using Port = std::pair<std::string, std::string>;  // the ids of a layer and of one of its ports

Port source_of(pugi::xml_node edge) { return {attribute(edge, "from-layer"), attribute(edge, "from-port")}; }

void set(pugi::xml_node node, const std::map<std::string, std::string>& attributes) {
  for (const auto& [name, value] : attributes) {
    node.remove_attribute(name.c_str());
    node.append_attribute(name.c_str()) = value.c_str();
  }
}

// "f32", "u8", "bf16"
std::string element_type(DType dtype) {
  if (dtype == DType::bool_) return "boolean";
  if (dtype == DType::string) return "string";
  return std::string(name_of(dtype).substr(0, dtype == DType::bfloat16 ? 2 : 1)) +
         std::to_string(8 * element_size(dtype));
}

class OpenvinoGraph : public GraphFile {
 public:
  explicit OpenvinoGraph(const Path& path) : document_(openvino::load(path)) {
    const pugi::xml_node net = document_.child("net");
    std::set<std::string> names;
    for (const pugi::xml_node layer : net.child("layers")) {
      for (const pugi::xml_node port : layer.child("output")) {
        Value value{.info = openvino::info_of(port, attribute(layer, "name"))};
        while (!names.insert(value.info.name).second) value.info.name += "#" + std::to_string(graph.values.size());
        ports_.emplace_back(attribute(layer, "id"), attribute(port, "id"));
        ids_[ports_.back()] = graph.values.size();
        graph.values.push_back(std::move(value));
      }
    }
    std::map<std::string, std::vector<ValueId>> inputs;
    for (const pugi::xml_node edge : net.child("edges")) {
      if (!ids_.contains(source_of(edge))) throw damaged_model(path, "OpenVINO");
      inputs[attribute(edge, "to-layer")].push_back(ids_[source_of(edge)]);
    }
    for (const pugi::xml_node layer : net.child("layers")) add_layer(layer, inputs[attribute(layer, "id")]);
  }

  void write(const Cut& cut, std::ostream& out) const override {
    if (cut.standalone) throw Error(ErrorKind::unsupported, "an OpenVINO model cannot be saved as one file");
    const Slice slice(graph, cut);
    pugi::xml_document copy;
    copy.reset(document_);
    pugi::xml_node layers = copy.child("net").child("layers");
    pugi::xml_node edges = copy.child("net").child("edges");
    std::int64_t next_id = keep_only(slice, layers, edges);

    std::map<Port, std::string> parameters;
    for (const ValueId id : slice.inputs) {
      if (graph.values[id].producer) parameters[ports_[id]] = add_parameter(layers, next_id++, graph.values[id].info);
    }
    for (const pugi::xml_node edge : edges) {
      const auto parameter = parameters.find(source_of(edge));
      if (parameter != parameters.end()) set(edge, {{"from-layer", parameter->second}, {"from-port", "0"}});
    }
    for (std::size_t i = 0; i < cut.outputs.size(); ++i) {
      add_result(layers, edges, std::to_string(next_id++), ports_[cut.outputs[i]], slice.output_names[i]);
    }
    copy.save(out, "");
  }

 private:
  void add_layer(pugi::xml_node layer, const std::vector<ValueId>& inputs) {
    Node node{.name = attribute(layer, "name"),
              .type = attribute(layer, "type"),
              .position = layer_ids_.size(),
              .inputs = inputs};
    layer_ids_.push_back(attribute(layer, "id"));
    for (const pugi::xml_node port : layer.child("output")) {
      node.outputs.push_back(ids_.at({layer_ids_.back(), attribute(port, "id")}));
    }
    node.quantized = node.type == "FakeQuantize";
    if (node.type == "Parameter") {
      graph.inputs.insert(graph.inputs.end(), node.outputs.begin(), node.outputs.end());
    } else if (node.type == "Result") {
      graph.outputs.insert(graph.outputs.end(), inputs.begin(), inputs.end());
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }

  // Returns an id that no layer had.
  std::int64_t keep_only(const Slice& slice, pugi::xml_node layers, pugi::xml_node edges) const {
    std::set<std::string> kept;
    for (const NodeId id : slice.nodes) kept.insert(layer_ids_[graph.nodes[id].position]);
    for (const ValueId id : slice.inputs) {
      if (!graph.values[id].producer) kept.insert(ports_[id].first);
    }
    std::int64_t last_id = 0;
    for (const pugi::xml_node layer : std::vector(layers.begin(), layers.end())) {
      last_id = std::max<std::int64_t>(last_id, layer.attribute("id").as_int());
      if (!kept.contains(attribute(layer, "id"))) layers.remove_child(layer);
    }
    for (const pugi::xml_node edge : std::vector(edges.begin(), edges.end())) {
      if (!kept.contains(attribute(edge, "to-layer"))) edges.remove_child(edge);
    }
    return last_id + 1;
  }

  static std::string add_parameter(pugi::xml_node layers, std::int64_t id, const TensorInfo& info) {
    pugi::xml_node layer = layers.append_child("layer");
    set(layer,
        {{"id", std::to_string(id)}, {"name", info.name + "__fed"}, {"type", "Parameter"}, {"version", "opset1"}});
    pugi::xml_node data = layer.append_child("data");
    pugi::xml_node port = layer.append_child("output").append_child("port");
    set(port, {{"id", "0"}, {"precision", element_type(info.dtype)}, {"names", info.name}});
    std::vector<std::string> sizes;
    for (const std::int64_t size : info.shape) {
      port.append_child("dim").text() = sizes.emplace_back(std::to_string(size)).c_str();
    }
    set(data, {{"shape", join(sizes, ",")}, {"element_type", element_type(info.dtype)}});
    return std::to_string(id);
  }

  static void add_result(pugi::xml_node layers, pugi::xml_node edges, const std::string& id, const Port& source,
                         const std::string& name) {
    const pugi::xml_node ports = layers.find_child_by_attribute("id", source.first.c_str()).child("output");
    const pugi::xml_node port = ports.find_child_by_attribute("id", source.second.c_str());
    pugi::xml_node layer = layers.append_child("layer");
    set(layer, {{"id", id}, {"name", name + "__result"}, {"type", "Result"}, {"version", "opset1"}});
    pugi::xml_node input = layer.append_child("input").append_copy(port);
    input.remove_attribute("names");
    set(port, {{"names", name}});
    set(edges.append_child("edge"),
        {{"from-layer", source.first}, {"from-port", source.second}, {"to-layer", id}, {"to-port", source.second}});
  }

  pugi::xml_document document_;
  std::vector<std::string> layer_ids_;  // by Node::position
  std::vector<Port> ports_;             // by ValueId
  std::map<Port, ValueId> ids_;
};

}  // namespace

std::unique_ptr<GraphFile> open_openvino_graph(const Path& path, const std::string& /*signature*/) {
  return std::make_unique<OpenvinoGraph>(path);
}

}  // namespace nndyno

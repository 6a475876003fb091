#include <fmt/format.h>

#include "nndyno/formats/format.h"
#include "nndyno/formats/tflite/writer.h"

namespace nndyno {
namespace {

std::vector<ValueId> ids_of(const flatbuffers::Vector<std::int32_t>* indices) {
  std::vector<ValueId> ids;
  for (const std::int32_t index : items(indices)) {
    if (index >= 0) ids.push_back(index);
  }
  return ids;
}

class TfliteGraph : public GraphFile {
 public:
  TfliteGraph(const Path& path, const std::string& signature)
      : file_(path),
        signature_(tflite::signature_named(file_.model(), signature)),
        subgraph_(signature_ != nullptr ? signature_->subgraph() : 0) {
    const tflite::Subgraph& source = *file_.model().subgraphs()->Get(subgraph_);
    add_values(source);
    graph.inputs = ids_of(source.inputs());
    graph.outputs = ids_of(source.outputs());
    const auto is_quantized = [&](ValueId id) { return tflite::is_quantized(*source.tensors()->Get(id)); };
    for (const tflite::Operator* op : items(source.operators())) {
      Node node{.type = file_.type_of(*op),
                .position = graph.nodes.size(),
                .inputs = ids_of(op->inputs()),
                .outputs = ids_of(op->outputs())};
      node.quantized =
          std::ranges::any_of(node.inputs, is_quantized) || std::ranges::any_of(node.outputs, is_quantized);
      graph.nodes.push_back(std::move(node));
    }
  }

  void write(const Cut& cut, std::ostream& out) const override {
    tflite::write_cut({file_, signature_, subgraph_, graph}, cut, out);
  }

 private:
  void add_values(const tflite::Subgraph& source) {
    std::set<std::string> names;
    for (const tflite::Tensor* tensor : items(source.tensors())) {
      Value value{.info = tflite::info_of(*tensor), .constant = file_.is_constant(*tensor)};
      value.is_tensor = value.constant || value.info.dtype != DType::other;
      while (value.info.name.empty() || !names.insert(value.info.name).second) {
        value.info.name += fmt::format("#{}", graph.values.size());
      }
      graph.values.push_back(std::move(value));
    }
    if (signature_ == nullptr) return;
    for (const auto* ports : {signature_->outputs(), signature_->inputs()}) {
      for (const tflite::Port* port : items(ports)) graph.values[port->tensor()].info.alias = text_of(port->name());
    }
  }

  tflite::File file_;
  const tflite::Signature* signature_;
  std::uint32_t subgraph_;
};

}  // namespace

std::unique_ptr<GraphFile> open_tflite_graph(const Path& path, const std::string& signature) {
  return std::make_unique<TfliteGraph>(path, signature);
}

}  // namespace nndyno

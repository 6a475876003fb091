#include "nndyno/runtimes/tflite/ports.h"

#include <algorithm>

#include "nndyno/runtimes/common/flat.h"
#include "nndyno/runtimes/common/tflite_format.h"

namespace nndyno::runtimes::tflite {
namespace {

std::vector<Port> ports_of(const flat::Table* subgraph, int side, const std::vector<const flat::Table*>& names) {
  const auto tensors = flat::tables(subgraph, schema::subgraph::tensors);
  std::vector<Port> ports;
  for (const int index : flat::items<int>(subgraph, side)) {
    const flat::Table* tensor = tensors.at(index);
    auto shape = flat::items<int>(tensor, schema::tensor::shape_signature);
    if (shape.empty()) shape = flat::items<int>(tensor, schema::tensor::shape);
    const TensorInfo info{.name = flat::text(tensor, schema::tensor::name), .shape = {shape.begin(), shape.end()}};
    ports.push_back({info, index, static_cast<int>(ports.size())});
  }

  std::vector<Port> named;
  for (const flat::Table* name : names) {
    const auto port = std::ranges::find(ports, flat::number<int>(name, schema::tensor_map::tensor), &Port::tensor);
    if (port == ports.end()) return ports;
    TensorInfo& info = named.emplace_back(*port).info;
    info.name = flat::text(name, schema::tensor_map::name);
    if (info.name != port->info.name) info.alias = port->info.name;
  }
  return named.size() == ports.size() ? named : ports;
}

}  // namespace

Ports::Ports(ByteView verified_model) {
  const flat::Table* model = flat::root(verified_model.data());
  std::vector<const flat::Table*> input_names;
  std::vector<const flat::Table*> output_names;
  for (const flat::Table* candidate : flat::tables(model, schema::model::signatures)) {
    if (flat::number<int>(candidate, schema::signature::subgraph) != 0) continue;
    signature = flat::text(candidate, schema::signature::key);
    input_names = flat::tables(candidate, schema::signature::inputs);
    output_names = flat::tables(candidate, schema::signature::outputs);
  }
  const flat::Table* subgraph = flat::tables(model, schema::model::subgraphs).at(0);
  inputs = ports_of(subgraph, schema::subgraph::inputs, input_names);
  outputs = ports_of(subgraph, schema::subgraph::outputs, output_names);
  has_resources = std::ranges::any_of(flat::tables(model, schema::model::operator_codes), [](const flat::Table* code) {
    return flat::number<int>(code, schema::operator_code::builtin) == schema::kVarHandle;
  });
}

}  // namespace nndyno::runtimes::tflite

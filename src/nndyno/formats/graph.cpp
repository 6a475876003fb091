#include "nndyno/formats/graph.h"

#include <algorithm>

#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

void link(Graph& graph) {
  for (Value& value : graph.values) value.consumers.clear();
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const ValueId input : graph.nodes[id].inputs) graph.values[input].consumers.push_back(id);
    for (const ValueId output : graph.nodes[id].outputs) graph.values[output].producer = id;
  }
}

// The file's order, wherever that can run. Runtimes accept ONNX files that are not sorted.
std::vector<Node> in_running_order(const Graph& graph) {
  std::vector<std::size_t> awaited(graph.nodes.size());
  std::set<NodeId> ready;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    awaited[id] = std::ranges::count_if(graph.nodes[id].inputs,
                                        [&](ValueId input) { return graph.values[input].producer.has_value(); });
    if (awaited[id] == 0) ready.insert(id);
  }
  std::vector<Node> order;
  while (!ready.empty()) {
    order.push_back(graph.nodes[ready.extract(ready.begin()).value()]);
    for (const ValueId output : order.back().outputs) {
      for (const NodeId consumer : graph.values[output].consumers) {
        if (--awaited[consumer] == 0) ready.insert(consumer);
      }
    }
  }
  if (order.size() != graph.nodes.size()) throw bad_input("its operators form a cycle");
  return order;
}

}  // namespace

std::vector<ValueId> Graph::activations() const {
  std::vector<ValueId> ids;
  for (const Node& node : nodes) {
    for (const ValueId id : node.outputs) {
      const bool is_output = std::ranges::find(outputs, id) != outputs.end();
      if (values[id].is_tensor && (is_output || !values[id].constant)) ids.push_back(id);
    }
  }
  return ids;
}

void Graph::connect() {
  link(*this);
  nodes = in_running_order(*this);
  link(*this);
  for (Node& node : nodes) {
    if (node.name.empty()) node.name = node.type + "#" + std::to_string(node.position);
    const bool constant = std::ranges::all_of(node.inputs, [&](ValueId id) { return values[id].constant; });
    for (const ValueId id : node.outputs) values[id].constant = constant && values[id].is_tensor;
  }
}

Slice::Slice(const Graph& graph, const Cut& cut) {
  const std::set<ValueId> wanted(cut.outputs.begin(), cut.outputs.end());
  std::vector<bool> read(graph.values.size());
  const auto is_needed = [&](ValueId id) { return wanted.contains(id) || (read[id] && !cut.fed.contains(id)); };
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const bool initializes = node.inputs.empty() && node.outputs.empty();  // such as TFLite's CALL_ONCE
    if (!cut.whole && !initializes && std::ranges::none_of(node.outputs, is_needed)) continue;
    nodes.push_back(id);
    for (const ValueId input : node.inputs) read[input] = true;
  }
  std::ranges::reverse(nodes);

  for (const ValueId id : graph.inputs) {
    if (cut.whole || read[id]) inputs.push_back(id);
  }
  const auto is_new_input = [&](ValueId id) { return cut.fed.contains(id) && read[id] && graph.values[id].producer; };
  std::ranges::copy_if(cut.fed, std::back_inserter(inputs), is_new_input);
  for (const ValueId id : cut.outputs) {
    output_names.push_back(graph.values[id].info.name + (is_new_input(id) ? kComputedSuffix : ""));
  }
}

std::unique_ptr<GraphFile> GraphFile::open(const ModelFile& model, const std::string& signature) {
  const Format& format = format_of(model.format);
  if (format.runtime_shows_layers) return nullptr;
  if (format.open_graph == nullptr) throw bad_input(model.path.string() + " " + format.no_layers);
  std::unique_ptr<GraphFile> file = format.open_graph(model.path, signature);
  try {
    file->graph.connect();
  } catch (const Error& error) {
    throw bad_input(model.path.string() + ": " + error.what());
  }
  return file;
}

}  // namespace nndyno

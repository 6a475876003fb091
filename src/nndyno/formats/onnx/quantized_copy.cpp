#include "nndyno/formats/onnx/quantized_copy.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/formats/onnx/file.h"

namespace nndyno {
namespace {

// What the quantiser puts between QuantizeLinear and DequantizeLinear by default: always, or only if the input is so.
const std::set<std::string> kAlwaysQuantized{"Add",
                                             "BatchNormalization",
                                             "Concat",
                                             "Conv",
                                             "ConvTranspose",
                                             "CumSum",
                                             "Gemm",
                                             "GlobalAveragePool",
                                             "InstanceNormalization",
                                             "LayerNormalization",
                                             "LeakyRelu",
                                             "MatMul",
                                             "Mul",
                                             "Sigmoid",
                                             "Softmax",
                                             "Split",
                                             "Where"};
const std::set<std::string> kFollowsItsInput{"AveragePool", "Clip",    "Flatten", "Gather",    "GatherElements",
                                             "MaxPool",     "Pad",     "Relu",    "Reshape",   "Resize",
                                             "Slice",       "Squeeze", "TopK",    "Transpose", "Unsqueeze"};

// The quantiser makes this one only where the input is quantised already.
constexpr std::string_view kNeedsIntegers = "QLinearGlobalAveragePool";

constexpr std::string_view kIntegersSuffix = "_quantized";

bool converts(const Node& node) {
  return (node.type == "QuantizeLinear" || node.type == "DequantizeLinear") && !node.inputs.empty() &&
         node.outputs.size() == 1;
}

bool made_by(const Graph& graph, ValueId id, std::string_view type) {
  const std::optional<NodeId>& producer = graph.values[id].producer;
  return producer && graph.nodes[*producer].type == type;
}

bool read_by(const Graph& graph, ValueId id, std::string_view type) {
  return std::ranges::any_of(graph.values[id].consumers, [&](NodeId node) { return graph.nodes[node].type == type; });
}

// Of a constant that the file stores.
std::int64_t stored_count(const Value& value) {
  if (!value.constant || value.producer || value.info.unknown_rank || !is_static(value.info.shape)) return 0;
  return static_cast<std::int64_t>(element_count(value.info.shape));
}

// Whether it reads only dequantised floats, and its results are quantised.
bool is_wrapped(const Graph& graph, const Node& node) {
  const auto dequantized = [&](ValueId id) { return made_by(graph, id, "DequantizeLinear"); };
  const auto plain_float = [&](ValueId id) { return is_float(graph.values[id].info.dtype) && !dequantized(id); };
  return std::ranges::any_of(node.inputs, dequantized) && std::ranges::none_of(node.inputs, plain_float) &&
         std::ranges::all_of(node.outputs, [&](ValueId id) { return read_by(graph, id, "QuantizeLinear"); });
}

// The nodes that lead to a value, back to the joints, which are added to `reads`.
std::set<NodeId> nodes_before(const Graph& graph, ValueId last, const std::map<ValueId, std::size_t>& joints,
                              std::set<std::size_t>& reads) {
  std::set<NodeId> nodes;
  for (std::vector<ValueId> pending{last}; !pending.empty();) {
    const Value& value = graph.values[pending.back()];
    pending.pop_back();
    if (!value.producer || !nodes.insert(*value.producer).second) continue;
    for (const ValueId input : graph.nodes[*value.producer].inputs) {
      if (joints.contains(input)) {
        reads.insert(joints.at(input));
      } else {
        pending.push_back(input);
      }
    }
  }
  return nodes;
}

// Without what the quantiser added to it.
std::string name_before_quantizing(const std::string& name) {
  for (const std::string_view suffix :
       {"_quant", "_matmul_Q2", "_matmul_Q4", "_matmul_Q8", "_Q2", "_Q4", "_Q8", "_Bnb4"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name.substr(0, name.rfind("_quant_"));  // an operator that was fused with those after it
}

// Sets of nodes, which grow together.
class Unions {
 public:
  NodeId first_of(NodeId node) const {
    while (earlier_.contains(node)) node = earlier_.at(node);
    return node;
  }

  void join(NodeId a, NodeId b) {
    const auto [first, second] = std::minmax({first_of(a), first_of(b)});
    if (first != second) earlier_[second] = first;
  }

 private:
  std::map<NodeId, NodeId> earlier_;
};

}  // namespace

QuantizedCopy::QuantizedCopy(const Graph& theirs, const Graph& ours) : theirs_(theirs), ours_(ours) {
  for (ValueId id = 0; id < theirs.values.size(); ++id) their_values_[theirs.values[id].info.name] = id;
  for (NodeId id = 0; id < theirs.nodes.size(); ++id) their_node_names_[theirs.nodes[id].name] = id;
  find_joints();
  const auto require_joint = [](const Graph& graph, ValueId id, const std::map<ValueId, std::size_t>& known) {
    if (known.contains(id) || graph.values[id].constant) return;
    throw bad_input(fmt::format("only one of them has '{}'; give the model that the quantiser read as the first",
                                graph.values[id].info.name));
  };
  for (const ValueId id : theirs.inputs) {
    if (!theirs.values[id].consumers.empty()) require_joint(theirs, id, their_joints);
  }
  for (const ValueId id : ours.outputs) require_joint(ours, id, our_joints_);
  for (Joint& joint : joints) trace(joint);
  find_layers();
}

void QuantizedCopy::find_joints() {
  std::set<std::string> our_names;
  for (const Value& value : ours_.values) our_names.insert(value.info.name);

  // Integers are named after the float that they replace. Their clipping may do the work of a ReLU, which is dropped.
  const auto replaced_by = [&](std::string name) -> std::optional<ValueId> {
    if (!name.ends_with(kIntegersSuffix)) return std::nullopt;
    name.resize(name.size() - kIntegersSuffix.size());
    if (our_names.contains(name) || !their_values_.contains(name)) return std::nullopt;
    const std::vector<NodeId>& readers = theirs_.values[their_values_.at(name)].consumers;
    if (readers.size() == 1) {
      const Node& reader = theirs_.nodes[readers.front()];
      if ((reader.type == "Relu" || reader.type == "Clip") && reader.outputs.size() == 1) {
        const std::string& after = theirs_.values[reader.outputs.front()].info.name;
        if (!our_names.contains(after) && !our_names.contains(after + std::string(kIntegersSuffix)))
          return reader.outputs.front();
      }
    }
    return their_values_.at(name);
  };

  std::vector<ValueId> sources = ours_.inputs;
  for (const Node& node : ours_.nodes) {
    if (!converts(node) && node.type != "DynamicQuantizeLinear")
      sources.insert(sources.end(), node.outputs.begin(), node.outputs.end());
  }
  for (const ValueId made : sources) {
    if (ours_.values[made].constant) continue;
    Joint joint{.made = made, .integers = read_by(ours_, made, "DequantizeLinear")};
    std::optional<ValueId> theirs;
    std::vector<ValueId> forms{made};
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const Value& form = ours_.values[forms[i]];
      if (their_values_.contains(form.info.name)) theirs = their_values_.at(form.info.name);
      if (made_by(ours_, forms[i], "DequantizeLinear")) joint.dequantized.push_back(forms[i]);
      for (const NodeId id : std::set(form.consumers.begin(), form.consumers.end())) {
        const Node& reader = ours_.nodes[id];
        if (converts(reader) && reader.inputs.front() == forms[i]) forms.push_back(reader.outputs.front());
      }
    }
    if (!theirs) {
      theirs = replaced_by(ours_.values[made].info.name);
      joint.integers = true;
    }
    if (!theirs || !their_joints.try_emplace(*theirs, joints.size()).second) continue;
    joint.theirs = *theirs;
    for (const ValueId form : forms) our_joints_[form] = joints.size();
    joints.push_back(std::move(joint));
  }
}

void QuantizedCopy::trace(Joint& joint) const {
  std::set<std::size_t> their_reads;
  joint.their_nodes = nodes_before(theirs_, joint.theirs, their_joints, their_reads);
  joint.our_nodes = nodes_before(ours_, joint.made, our_joints_, joint.reads);
  const std::optional<NodeId>& producer = ours_.values[joint.made].producer;
  if (!producer) return;
  const Node& node = ours_.nodes[*producer];
  if (joint.integers && output_scale_place(node.type)) joint.scaled_by = producer;
  if (is_quantized_operator(node.type) && node.type != kNeedsIntegers) return;
  if (node.inputs.empty() || !our_joints_.contains(node.inputs.front())) return;
  const std::size_t source = our_joints_.at(node.inputs.front());
  const bool reads_integers = joints[source].integers && joints[source].made == node.inputs.front();
  const bool passes_on = !joint.integers && !joint.dequantized.empty() && kFollowsItsInput.contains(node.type);
  if (reads_integers || passes_on) joint.follows = source;
  if (reads_integers && joint.integers && !joint.scaled_by) joint.scaled_by = joints[source].scaled_by;
}

// The largest that it reads. A single number is not counted, since its own scale stores it exactly.
std::optional<ValueId> QuantizedCopy::quantized_weights(const Node& node) const {
  std::optional<ValueId> largest;
  for (ValueId id : node.inputs) {
    bool dequantized = false;
    while (ours_.values[id].constant && ours_.values[id].producer) {
      const Node& maker = ours_.nodes[*ours_.values[id].producer];
      if (maker.inputs.empty()) break;
      dequantized = dequantized || maker.type == "DequantizeLinear";
      id = maker.inputs.front();
    }
    const Value& stored = ours_.values[id];
    const bool new_integers = element_size(stored.info.dtype) <= 2 && !is_float(stored.info.dtype) &&
                              stored.info.name.ends_with(kIntegersSuffix) && !their_values_.contains(stored.info.name);
    if ((dequantized || new_integers) && stored_count(stored) > (largest ? stored_count(ours_.values[*largest]) : 1))
      largest = id;
  }
  return largest;
}

std::set<NodeId> QuantizedCopy::quantized_operators() const {
  std::set<NodeId> operators;
  std::vector<NodeId> wrapped;
  std::set<std::string> by_default = kAlwaysQuantized;
  for (NodeId id = 0; id < ours_.nodes.size(); ++id) {
    const Node& node = ours_.nodes[id];
    if (node.quantized && !is_quantized_operator(node.type)) {
      throw bad_input(
          fmt::format("the body of {} ({}) is quantised, and layers there cannot be reached", node.name, node.type));
    }
    const auto is_constant = [&](ValueId output) { return ours_.values[output].constant; };
    if (converts(node) || node.type == "DynamicQuantizeLinear" || std::ranges::all_of(node.outputs, is_constant))
      continue;
    if (node.quantized || quantized_weights(node)) {
      operators.insert(id);
    } else if (!is_wrapped(ours_, node)) {
      const auto dequantized = [&](ValueId input) { return made_by(ours_, input, "DequantizeLinear"); };
      if (std::ranges::any_of(node.inputs, dequantized)) by_default.erase(node.type);  // so it was not asked for
    } else if (!kFollowsItsInput.contains(node.type)) {
      wrapped.push_back(id);
    }
  }
  const auto add_wrapped = [&](const std::set<std::string>& types) {
    std::ranges::copy_if(wrapped, std::inserter(operators, operators.end()),
                         [&](NodeId id) { return types.contains(ours_.nodes[id].type); });
  };
  add_wrapped(by_default);

  // Another type may only lie between two quantised operators. It was asked for if nothing else explains a rounding.
  std::set<std::size_t> explained;
  const auto joints_of = [&](NodeId id) {
    std::set<std::size_t> around;
    for (const auto* ids : {&ours_.nodes[id].inputs, &ours_.nodes[id].outputs}) {
      for (const ValueId value : *ids) {
        if (our_joints_.contains(value) && !joints[our_joints_.at(value)].dequantized.empty())
          around.insert(origin_of(our_joints_.at(value)));
      }
    }
    return around;
  };
  for (const NodeId id : operators) explained.merge(joints_of(id));
  std::set<std::string> asked_for;
  for (const NodeId id : wrapped) {
    if (!std::ranges::includes(explained, joints_of(id))) asked_for.insert(ours_.nodes[id].type);
  }
  add_wrapped(asked_for);
  return operators;
}

// Operators are one layer if no joint lies between them, if they share weights, or if one reads the other's rounded
// result and the file does not have the scale that the quantiser would give that result in float.
void QuantizedCopy::find_layers() {
  const std::set<NodeId> operators = quantized_operators();
  Unions unions;
  std::map<ValueId, NodeId> first_readers;
  for (const NodeId id : operators) {
    if (const auto weights = quantized_weights(ours_.nodes[id]))
      unions.join(id, first_readers.try_emplace(*weights, id).first->second);
  }
  std::vector<std::optional<NodeId>> makers(joints.size());
  for (std::size_t i = 0; i < joints.size(); ++i) {
    for (const NodeId id : joints[i].our_nodes) {
      if (!operators.contains(id)) continue;
      unions.join(id, makers[i].value_or(id));
      makers[i] = id;
      if (ours_.nodes[id].type != kNeedsIntegers) joints[i].follows.reset();
    }
    const std::optional<NodeId>& maker = makers[origin_of(i)];
    if (!maker) continue;
    // A Gather's result has its table's scale.
    const bool unscaled = joints[i].integers ? !joints[i].scaled_by : ours_.nodes[*maker].type == "Gather";
    if (!unscaled) continue;
    for (const ValueId form : joints[i].integers ? std::vector{joints[i].made} : joints[i].dequantized) {
      for (const NodeId reader : ours_.values[form].consumers) {
        if (operators.contains(reader)) unions.join(reader, *maker);
      }
    }
  }

  std::map<NodeId, std::vector<std::size_t>> joints_by_layer;
  for (std::size_t i = 0; i < joints.size(); ++i) {
    if (makers[i]) joints_by_layer[unions.first_of(*makers[i])].push_back(i);
  }
  for (const auto& [first, places] : joints_by_layer) {
    std::set<NodeId> own, their_nodes;
    for (const std::size_t i : places) {
      joints[i].layer = layers.size();
      std::ranges::set_intersection(joints[i].our_nodes, operators, std::inserter(own, own.end()));
      their_nodes.insert(joints[i].their_nodes.begin(), joints[i].their_nodes.end());
    }
    layers.push_back(describe(own, their_nodes));
  }
}

QuantizedLayer QuantizedCopy::describe(const std::set<NodeId>& operators, const std::set<NodeId>& their_nodes) const {
  QuantizedLayer layer;
  std::optional<NodeId> namesake;
  for (const NodeId id : operators) {
    const Node& node = ours_.nodes[id];
    layer.nodes.push_back(node.name);
    if (node.name == fmt::format("{}#{}", node.type, node.position)) continue;
    const std::string& name = layer.exclude.emplace_back(
        their_node_names_.contains(node.name) ? node.name : name_before_quantizing(node.name));
    auto found = their_node_names_.find(name);
    // Dynamic quantisation first turns a Gemm into a MatMul with this suffix, and looks only for the new name.
    if (found == their_node_names_.end() && name.ends_with("_MatMul"))
      found = their_node_names_.find(name.substr(0, name.rfind('_')));
    layer.renamed = layer.renamed || found == their_node_names_.end();
    if (!namesake && found != their_node_names_.end()) namesake = found->second;
  }
  if (layer.exclude.size() < layer.nodes.size()) layer.exclude.clear();

  std::set<ValueId> counted;
  std::pair<std::int64_t, const Node*> heaviest{-1, &ours_.nodes[*operators.begin()]};
  for (const NodeId id : their_nodes) {
    std::int64_t weights = 0;
    for (const ValueId input : theirs_.nodes[id].inputs)
      weights += counted.insert(input).second ? stored_count(theirs_.values[input]) : 0;
    layer.weights += weights;
    layer.float_nodes.insert(theirs_.nodes[id].name);
    if (weights > heaviest.first) heaviest = {weights, &theirs_.nodes[id]};
  }
  const Node& principal = namesake ? theirs_.nodes[*namesake] : *heaviest.second;
  layer.type = principal.type;
  layer.module_ = principal.module_;
  return layer;
}

std::size_t QuantizedCopy::origin_of(std::size_t joint) const {
  while (joints[joint].follows && !joints[joint].layer) joint = *joints[joint].follows;
  return joint;
}

// The quantiser goes through the operators in this order too.
std::vector<JointFate> QuantizedCopy::fates(const LayerSet& in_float) const {
  std::vector<JointFate> fates(joints.size());
  for (std::size_t i = 0; i < joints.size(); ++i) {
    const Joint& joint = joints[i];
    if (!joint.layer && !joint.follows) continue;
    if (const auto& source = joint.follows)
      fates[i].in_float = joints[*source].integers ? fates[*source].in_float : !fates[*source].rounded;
    if (joint.layer && in_float.contains(*joint.layer)) fates[i].in_float = true;
    if (fates[i].in_float) continue;
    fates[i].rounded = true;
    if (!joint.layer) continue;
    for (const std::size_t read : joint.reads) fates[read].rounded = true;
  }
  return fates;
}

// Masks and shapes, which no weights lead to, are cheap to compute again and so do not count.
std::vector<std::size_t> QuantizedCopy::waypoints() const {
  constexpr std::size_t kMostWaypoints = 12;
  std::vector<bool> costly(joints.size());
  std::vector<std::size_t> last_read(joints.size());
  for (std::size_t i = 0; i < joints.size(); ++i) {
    const auto has_weights = [&](NodeId id) {
      return std::ranges::any_of(theirs_.nodes[id].inputs, [&](ValueId input) {
        return theirs_.values[input].info.shape.size() > 1 && stored_count(theirs_.values[input]) > 1;
      });
    };
    costly[i] = !made_by(theirs_, joints[i].theirs, "Shape") &&
                (std::ranges::any_of(joints[i].their_nodes, has_weights) ||
                 std::ranges::any_of(joints[i].reads, [&](std::size_t read) { return costly[read]; }));
    for (const std::size_t read : costly[i] ? joints[i].reads : std::set<std::size_t>()) last_read[read] = i;
  }
  std::vector<std::size_t> chosen;
  std::optional<std::size_t> narrow;  // the last joint that nothing costly passes by
  std::size_t reach = 0;
  std::size_t due = 0;  // the first layer that is far enough from the last waypoint
  for (std::size_t i = 0; i < joints.size(); ++i) {
    if (narrow && joints[i].layer >= due) {
      chosen.push_back(*narrow);
      due = *joints[i].layer + std::max<std::size_t>(layers.size() / kMostWaypoints, 1);
    }
    if (joints[i].layer) narrow.reset();
    if (!costly[i]) continue;
    if (reach <= i && (!narrow || last_read[i] > i + 1 || !joints[i].dequantized.empty())) narrow = i;
    reach = std::max(reach, last_read[i]);
  }
  return chosen;
}

std::set<LayerSet> QuantizedCopy::groups() const {
  std::map<std::size_t, LayerSet> around;
  const auto is_rounded = [&](std::size_t i) { return joints[i].integers || !joints[i].dequantized.empty(); };
  for (std::size_t i = 0; i < joints.size(); ++i) {
    if (!joints[i].layer) continue;
    if (is_rounded(i)) around[i].insert(*joints[i].layer);
    for (const std::size_t read : joints[i].reads) {
      if (is_rounded(read)) around[origin_of(read)].insert(*joints[i].layer);
    }
  }
  std::set<LayerSet> groups;
  for (const auto& [joint, group] : around) {
    if (group.size() > 1) groups.insert(group);
  }
  return groups;
}

}  // namespace nndyno

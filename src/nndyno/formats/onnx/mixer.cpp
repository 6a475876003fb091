#include "nndyno/formats/mixer.h"

#include <unordered_map>

#include "nndyno/core/containers.h"
#include "nndyno/formats/onnx/file.h"
#include "nndyno/formats/onnx/pieces.h"
#include "nndyno/formats/onnx/quantized_copy.h"

namespace nndyno {
namespace {

// The name, in a mixed model, of what only the float model has.
std::string float_name(const std::string& name) { return "nndyno-float/" + name; }

void move_external_data(onnx::TensorProto& tensor) {
  for (onnx::StringStringEntryProto& entry : *tensor.mutable_external_data()) {
    if (entry.key() == "location") entry.set_value(std::string(Mixer::kFloatFolder) + "/" + entry.value());
  }
}

// One of the two models.
struct MixedSide {
  explicit MixedSide(const Path& path) : file(path), opened(GraphFile::open({path, ModelFormat::onnx})) {}

  onnx::NodeProto proto(NodeId id) const { return file.parse<onnx::NodeProto>(file.nodes[graph().nodes[id].position]); }
  const std::string& name(ValueId id) const { return graph().values[id].info.name; }
  const Graph& graph() const { return opened->graph; }

  OnnxFile file;
  std::unique_ptr<GraphFile> opened;
};

// The large weights that lie inside the models' files, each at an offset that suits any type.
class Pack {
 public:
  void add(const OnnxFile& file) {
    constexpr std::size_t kLarge = 4096;  // a runtime reads smaller ones as it infers shapes
    constexpr std::size_t kAlignment = 64;
    for (const OnnxInitializer& initializer : file.initializers) {
      for_each_wire_field(initializer.bytes, [&](const WireField& field) {
        if (field.number != onnx::TensorProto::kRawDataFieldNumber ||
            field.message.value_or(ByteView()).size() < kLarge)
          return;
        places_[&initializer] = parts_.size();
        parts_.emplace_back(size_, *field.message);
        size_ += (field.message->size() + kAlignment - 1) / kAlignment * kAlignment;
      });
    }
  }

  // The tensor with its data in the pack. Absent if that is not there.
  std::optional<onnx::TensorProto> refer_to(const OnnxInitializer& initializer) const {
    if (!places_.contains(&initializer)) return std::nullopt;
    const auto& [offset, bytes] = parts_[places_.at(&initializer)];
    onnx::TensorProto tensor = initializer.header;
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : Settings{{"location", Mixer::kPack},
                                             {"offset", std::to_string(offset)},
                                             {"length", std::to_string(bytes.size())}}) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return tensor;
  }

  void write(std::ostream& out) const {
    for (const auto& [offset, bytes] : parts_)
      out.seekp(std::streamoff(offset)).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }

 private:
  std::vector<std::pair<std::size_t, ByteView>> parts_;
  std::map<const OnnxInitializer*, std::size_t> places_;
  std::size_t size_ = 0;
};

// Nodes by the names that they give. A later node takes a name over from an earlier one.
class Recipes {
 public:
  void add(onnx::NodeProto node) {
    for (const std::string& name : node.output()) {
      if (name.empty()) continue;
      if (makers_.contains(name)) {  // that node may still be needed for its other outputs
        auto& outputs = *nodes_[makers_.at(name)].mutable_output();
        std::replace(outputs.begin(), outputs.end(), name, name + kComputedSuffix);
      }
      makers_[name] = nodes_.size();
    }
    nodes_.push_back(std::move(node));
  }

  void add(const char* type, const std::vector<std::string>& inputs, const std::string& output) {
    onnx::NodeProto node;
    node.set_op_type(type);
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.add_output(output);
    add(std::move(node));
  }

  struct Needed {
    std::vector<const onnx::NodeProto*> nodes;  // in an order in which they can run
    std::set<std::string> names;                // that they use
  };

  Needed needed_for(const std::vector<std::string>& outputs, const std::set<std::string>& given = {}) {
    Needed needed;
    std::vector<bool> begun(nodes_.size());
    std::vector<std::pair<std::string, bool>> pending;  // each with whether its node's inputs are taken
    pending.reserve(outputs.size());
    for (const std::string& output : outputs) pending.emplace_back(output, false);
    const auto add_reads = [&](const onnx::NodeProto& node) {
      for (const std::string& input : node.input()) pending.emplace_back(input, false);
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        for (const onnx::ValueInfoProto& output : attribute.g().output()) pending.emplace_back(output.name(), false);
      }
    };
    while (!pending.empty()) {
      const auto [name, ready] = std::move(pending.back());
      pending.pop_back();
      needed.names.insert(name);
      const auto maker = makers_.find(name);
      if (maker == makers_.end() || given.contains(name)) continue;
      if (ready) needed.nodes.push_back(&nodes_[maker->second]);
      if (begun[maker->second]) continue;
      begun[maker->second] = true;
      pending.emplace_back(name, true);
      walk(nodes_[maker->second], add_reads, [](const onnx::TensorProto&) {});
    }
    return needed;
  }

  // Those of the names that `other` computes by the same nodes.
  std::set<std::string> shared_with(Recipes& other, const std::vector<std::string>& names) {
    std::set<std::string> differ;
    for (const onnx::NodeProto* node : needed_for(names).nodes) {
      const std::string& name = *std::ranges::find_if(node->output(), [](const auto& any) { return !any.empty(); });
      const auto twin = other.makers_.find(name);
      const auto differs = [&](const std::string& input) { return differ.contains(input); };
      const bool reads_outside = std::ranges::any_of(node->attribute(), &onnx::AttributeProto::has_g);
      if (twin == other.makers_.end() || std::ranges::any_of(node->input(), differs) ||
          (reads_outside && !differ.empty()) ||
          other.nodes_[twin->second].SerializeAsString() != node->SerializeAsString())
        differ.insert(node->output().begin(), node->output().end());
    }
    std::set<std::string> shared;
    std::ranges::copy_if(names, std::inserter(shared, shared.end()), [&](const std::string& name) {
      return makers_.contains(name) && !differ.contains(name) && nodes_[makers_.at(name)].output_size() == 1;
    });
    return shared;
  }

 private:
  std::vector<onnx::NodeProto> nodes_;
  std::unordered_map<std::string, std::size_t> makers_;
};

class OnnxMixer : public Mixer {
 public:
  OnnxMixer(const Path& reference, const Path& quantized)
      : theirs_(reference), ours_(quantized), copy_(theirs_.graph(), ours_.graph()), at_first_(copy_.fates({})) {
    layers = copy_.layers;
    groups = copy_.groups();
    pack_.add(ours_.file);
    pack_.add(theirs_.file);
    for (const Node& node : ours_.graph().nodes) {
      if (node.type == "QuantizeLinear" || node.type == "DequantizeLinear") continue;
      for (const ValueId id : node.outputs) {
        if (ours_.name(id).starts_with("_inlfunc_")) inlined_.insert(ours_.name(id));
      }
    }
    for (const Joint& joint : copy_.joints) inlined_.erase(ours_.name(joint.made));
  }

  void write(const LayerSet& in_float, const MixCut& cut, std::ostream& out) const override {
    Recipes mix = recipes(in_float);
    std::set<std::string> given;
    if (!cut.known.empty()) {
      Recipes other = recipes(cut.known_from);
      given = mix.shared_with(other, mapped(cut.known, [](const TensorInfo& info) { return info.name; }));
    }
    const auto [nodes, used] = mix.needed_for(cut.outputs.empty() ? output_names() : cut.outputs, given);
    Pieces pieces;
    for (const onnx::NodeProto* node : nodes) pieces.add_field(onnx::GraphProto::kNodeFieldNumber, *node);
    for (const OnnxInitializer& initializer : ours_.file.initializers) {
      const std::string& name = initializer.header.name();
      if (used.contains(name) && !(cut.packed && add_packed(initializer, name, pieces)))
        pieces.add_field(onnx::GraphProto::kInitializerFieldNumber, initializer.bytes);
    }
    for (const OnnxInitializer& initializer : theirs_.file.initializers) {
      const std::string name = float_name(initializer.header.name());
      if (used.contains(name) && !(cut.packed && add_packed(initializer, name, pieces)))
        add_float_weights(initializer, pieces);
    }
    pieces.add(interface_of(used, cut, given).SerializeAsString());
    out << header().SerializeAsString();
    pieces.write_as_field(onnx::ModelProto::kGraphFieldNumber, out);
  }

  void write_pack(std::ostream& out) const override { pack_.write(out); }

  std::vector<std::string> waypoints(const LayerSet& in_float) const override {
    const std::set<std::string> used = recipes(in_float).needed_for(output_names()).names;
    std::vector<std::string> names;
    for (const std::size_t place : copy_.waypoints()) {
      // Its integers if it has any, since a cut before or after those would leave an operator in float.
      const Joint& joint = copy_.joints[place];
      std::string name = ours_.name(joint.made);
      if (!joint.dequantized.empty()) {
        const Graph& graph = ours_.graph();
        name = ours_.name(graph.nodes[*graph.values[joint.dequantized.front()].producer].inputs.front());
      }
      if (!used.contains(name)) name = unrounded_name(joint);
      if (used.contains(name) && std::ranges::count(output_names(), name) == 0) names.push_back(name);
    }
    return names;
  }

 private:
  std::vector<std::string> output_names() const {
    return mapped(ours_.graph().outputs, [&](ValueId id) { return ours_.name(id); });
  }

  // The quantiser inlines functions such as HardSwish. ONNX Runtime gives the same names again to the insides of those
  // that come back from the float model.
  onnx::NodeProto with_own_names(onnx::NodeProto node) const {
    for (auto* list : {node.mutable_input(), node.mutable_output()}) {
      for (std::string& name : *list) name = inlined_.contains(name) ? "nndyno" + name : name;
    }
    return node;
  }

  Recipes recipes(const LayerSet& in_float) const {
    Recipes recipes;
    for (NodeId id = 0; id < ours_.graph().nodes.size(); ++id) recipes.add(with_own_names(ours_.proto(id)));
    const std::vector<JointFate> fates = copy_.fates(in_float);
    std::set<NodeId> float_nodes;
    std::set<ValueId> float_joints;
    for (std::size_t i = 0; i < fates.size(); ++i) {
      const Joint& joint = copy_.joints[i];
      const bool replaced = fates[i].in_float && !at_first_[i].in_float;
      if (replaced) {
        float_nodes.insert(joint.their_nodes.begin(), joint.their_nodes.end());
        float_joints.insert(joint.theirs);
      }
      if (joint.integers ? replaced : at_first_[i].rounded && !fates[i].rounded) {
        for (const ValueId id : joint.dequantized) recipes.add("Identity", {unrounded_name(joint)}, ours_.name(id));
      }
      if (joint.scaled_by) add_conversion(joint, replaced, recipes);
    }
    for (const NodeId id : float_nodes) recipes.add(float_node(id, float_joints));
    return recipes;
  }

  // Between the integers and the float, from whichever of them is computed.
  void add_conversion(const Joint& joint, bool from_float, Recipes& recipes) const {
    const onnx::NodeProto scaler = ours_.proto(*joint.scaled_by);
    const int place = *output_scale_place(scaler.op_type());
    if (place + 1 >= scaler.input_size()) return;
    const std::string as_float = unrounded_name(joint);
    const std::string& as_integers = ours_.name(joint.made);
    recipes.add(from_float ? "QuantizeLinear" : "DequantizeLinear",
                {from_float ? as_float : as_integers, scaler.input(place), scaler.input(place + 1)},
                from_float ? as_integers : as_float);
  }

  std::string unrounded_name(const Joint& joint) const {
    return joint.integers ? float_name(theirs_.name(joint.theirs)) : ours_.name(joint.made);
  }

  // A node of the float model, which reads and writes the quantised model's tensors.
  onnx::NodeProto float_node(NodeId id, const std::set<ValueId>& float_joints) const {
    const Node& node = theirs_.graph().nodes[id];
    std::map<std::string, std::string> names;
    for (const ValueId input : node.inputs) {
      std::string& name = names[theirs_.name(input)] = float_name(theirs_.name(input));
      if (!copy_.their_joints.contains(input)) continue;
      const Joint& joint = copy_.joints[copy_.their_joints.at(input)];
      name = joint.dequantized.empty() ? unrounded_name(joint) : ours_.name(joint.dequantized.front());
    }
    for (const ValueId output : node.outputs) {
      names[theirs_.name(output)] = float_joints.contains(output)
                                        ? unrounded_name(copy_.joints[copy_.their_joints.at(output)])
                                        : float_name(theirs_.name(output));
    }
    const auto rename = [&](onnx::NodeProto& any) {
      for (auto* list : {any.mutable_input(), any.mutable_output()}) {
        for (std::string& name : *list) {
          if (names.contains(name)) name = names.at(name);
        }
      }
    };
    onnx::NodeProto proto = theirs_.proto(id);
    walk(proto, rename, move_external_data);
    proto.set_name(float_name(node.name));
    return proto;
  }

  // Returns whether it is in the pack.
  bool add_packed(const OnnxInitializer& initializer, const std::string& name, Pieces& pieces) const {
    std::optional<onnx::TensorProto> tensor = pack_.refer_to(initializer);
    if (!tensor) return false;
    tensor->set_name(name);
    pieces.add_field(onnx::GraphProto::kInitializerFieldNumber, *tensor);
    return true;
  }

  static void add_float_weights(const OnnxInitializer& initializer, Pieces& pieces) {
    onnx::TensorProto tensor;
    if (external_data(initializer.header)) tensor = initializer.header;
    tensor.set_name(float_name(initializer.header.name()));
    move_external_data(tensor);
    // Of two names in one message the last counts, so the weights need not be parsed.
    pieces.add_field(onnx::GraphProto::kInitializerFieldNumber, external_data(tensor) ? ByteView() : initializer.bytes,
                     tensor.SerializeAsString());
  }

  onnx::GraphProto interface_of(std::set<std::string> used, const MixCut& cut,
                                const std::set<std::string>& given) const {
    onnx::GraphProto graph = ours_.file.graph;
    graph.clear_input();
    graph.clear_value_info();
    std::set<std::string> inputs;
    for (const ValueId id : cut.outputs.empty() ? ours_.graph().inputs : std::vector<ValueId>())
      inputs.insert(ours_.name(id));
    for (const onnx::ValueInfoProto& input : ours_.file.graph.input()) {
      if (inputs.contains(input.name()) || used.contains(input.name())) *graph.add_input() = input;
    }
    for (const TensorInfo& info : cut.known) {
      if (!given.contains(info.name) || used.erase(info.name) == 0) continue;
      graph.add_input()->set_name(info.name);
      describe(info, *graph.mutable_input()->rbegin());
    }
    if (!cut.outputs.empty()) graph.clear_output();
    for (const std::string& name : cut.outputs) {
      graph.add_output()->set_name(name);
      used.erase(name);
    }
    for (const onnx::ValueInfoProto& value : ours_.file.graph.value_info()) {
      if (used.contains(value.name())) *graph.add_value_info() = value;
    }
    return graph;
  }

  onnx::ModelProto header() const {
    onnx::ModelProto model = ours_.file.model;
    for (const onnx::OperatorSetIdProto& set : theirs_.file.model.opset_import()) {
      const auto same = [&](const onnx::OperatorSetIdProto& other) { return other.domain() == set.domain(); };
      if (std::ranges::none_of(model.opset_import(), same)) *model.add_opset_import() = set;
    }
    return model;
  }

  const MixedSide theirs_;
  const MixedSide ours_;
  const QuantizedCopy copy_;
  const std::vector<JointFate> at_first_;
  Pack pack_;
  std::set<std::string> inlined_;
};

}  // namespace

std::unique_ptr<Mixer> open_onnx_mixer(const Path& reference, const Path& quantized) {
  return std::make_unique<OnnxMixer>(reference, quantized);
}

}  // namespace nndyno

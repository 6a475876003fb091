// Follows shapes through an ONNX graph, and counts each node's work.
#include <fmt/format.h>

#include <map>
#include <set>
#include <unordered_map>

#include "nndyno/core/containers.h"
#include "nndyno/formats/onnx/shapes.h"

namespace nndyno::shapes {
namespace {

class OnnxCounter {
 public:
  OnnxCounter(const Path& path, const std::vector<Tensor>& inputs) : file_(path) {
    for (const OnnxInitializer& weights : file_.initializers) {
      const bool small = weights.bytes.size() < 2048;
      add_constant(weights.header.name(), small ? file_.parse<onnx::TensorProto>(weights.bytes) : weights.header);
    }
    for (const Tensor& input : inputs) tensors_[input.info.name] = {known_from(input)};
    for (const onnx::ValueInfoProto& input : file_.graph.input()) bind_names(info_of(input));
    add_graph(file_.graph, mapped(file_.nodes, [&](ByteView bytes) { return file_.parse<onnx::NodeProto>(bytes); }),
              "");
  }

  std::vector<CountedLayer> layers;

 private:
  struct Flow {
    Known known;
    bool constant = false;
    std::optional<std::size_t> layer;  // that computes it
  };

  void add_constant(const std::string& name, const onnx::TensorProto& tensor) {
    Known known{onnx_type_name(tensor.data_type()), Shape(tensor.dims().begin(), tensor.dims().end())};
    if (!is_sound(*known.shape)) known.shape.reset();
    try {
      if (known.shape && product_of(*known.shape) <= kMostValues) known = known_from(tensor_of(tensor, file_.path));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a type that we cannot hold has no values
    }
    tensors_[name] = {std::move(known), true};
  }

  void add_constant_node(const OnnxCall& call) {
    const std::string& name = call.node.output(0);
    if (call.attribute("value") != nullptr) return add_constant(name, call.attribute("value")->t());
    Known known;
    if (const auto list = call.list("value_ints")) known = list_of("int64", *list);
    if (call.attribute("value_int") != nullptr) known = reshaped(list_of("int64", {call.number("value_int")}), {});
    if (const auto* one = call.attribute("value_float")) known = {"float32", Shape(), std::vector<double>{one->f()}};
    tensors_[name] = {std::move(known), true};
  }

  void bind_names(const TensorInfo& declared) {
    const Flow& given = tensors_[declared.name];
    if (given.constant) return;
    inputs_are_fixed_ &= !declared.unknown_rank && given.known.shape == declared.shape;
    if (!given.known.shape || given.known.shape->size() != declared.dim_names.size()) return;
    for (std::size_t i = 0; i < declared.dim_names.size(); ++i) {
      const auto [entry, is_new] = sizes_.try_emplace(declared.dim_names[i], given.known.shape->at(i));
      if (entry->first.empty() || entry->second != given.known.shape->at(i)) entry->second = kDynamic;
    }
  }

  // Beside open inputs, a shape of plain numbers may be left over from the export's example.
  std::optional<Known> as_declared(TensorInfo info) const {
    if (info.unknown_rank || info.dtype == DType::other || (!inputs_are_fixed_ && is_static(info.shape)))
      return std::nullopt;
    for (std::size_t i = 0; i < info.dim_names.size(); ++i) {
      if (info.shape[i] == kDynamic) info.shape[i] = value_at(sizes_, info.dim_names[i]).value_or(kDynamic);
    }
    return is_sound(info.shape) ? std::optional(Known{std::string(name_of(info.dtype)), info.shape}) : std::nullopt;
  }

  template <class Nodes>
  void add_graph(const onnx::GraphProto& graph, const Nodes& nodes, const std::string& scope) {
    for (const onnx::TensorProto& weights : graph.initializer()) add_constant(weights.name(), weights);
    for (const auto* values : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& value : *values) declared_[value.name()] = as_declared(info_of(value));
    }
    // Runtimes accept a file that is not sorted. Each node waits for the first of its inputs that is yet to come.
    std::set<std::string> awaited;
    for (const onnx::NodeProto& node : nodes) awaited.insert(node.output().begin(), node.output().end());
    awaited.erase("");
    std::map<std::string, std::vector<int>> waiting;
    for (int position = 0; position < std::ssize(nodes); ++position) {
      for (std::vector<int> ready{position}; !ready.empty();) {
        const int at = ready.back();
        ready.pop_back();
        const onnx::NodeProto& node = nodes[at];
        const auto missing =
            std::ranges::find_if(node.input(), [&](const auto& name) { return awaited.contains(name); });
        if (missing != node.input().end()) {
          waiting[*missing].push_back(at);
          continue;
        }
        add_node(node, node.name().empty() ? fmt::format("{}{}#{}", scope, node.op_type(), at) : node.name());
        for (const std::string& name : node.output()) {
          awaited.erase(name);
          if (auto woken = waiting.extract(name)) std::ranges::copy(woken.mapped(), std::back_inserter(ready));
        }
      }
    }
  }

  // Only the branch that runs counts.
  bool follow_branch(const OnnxCall& call, const std::string& name) {
    const auto taken = if_known([&] { return call.inputs.at(0).numbers().at(0) != 0; });
    const onnx::AttributeProto* branch = taken ? call.attribute(*taken ? "then_branch" : "else_branch") : nullptr;
    if (branch == nullptr || branch->g().output_size() != call.node.output_size()) return false;
    add_graph(branch->g(), branch->g().node(), name + "/");
    for (int i = 0; i < call.node.output_size(); ++i)
      tensors_[call.node.output(i)] = flow_of(branch->g().output(i).name());
    return true;
  }

  Flow flow_of(const std::string& name) const { return value_at(tensors_, name).value_or(Flow()); }

  std::vector<Known> outputs_for(const OnnxCall& call) const {
    std::vector<Known> outputs;
    try {
      outputs = if_known([&] { return outputs_of(call); }).value_or(outputs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a tensor in an attribute is of no type that we hold
    }
    outputs.resize(call.node.output_size());
    for (int i = 0; Known& output : outputs) {
      const auto declared = value_at(declared_, call.node.output(i++)).value_or(std::nullopt);
      if (!output.shape || !is_sound(*output.shape)) output = declared.value_or(Known());
      if (output.values && std::ssize(*output.values) > kMostValues) output.values.reset();
    }
    return outputs;
  }

  static std::int64_t bytes_of(const OnnxCall& call, const std::vector<Known>& outputs) {
    const bool takes_a_part = call.is("Gather GatherElements GatherND Slice");
    std::int64_t bytes = takes_a_part ? outputs[0].bytes() : 0;
    for (int i = takes_a_part || call.is("Shape Size") ? 1 : 0; i < call.node.input_size(); ++i)
      bytes += call.has(i) ? call.inputs[i].bytes() : 0;
    for (int i = 0; i < call.node.output_size(); ++i) bytes += call.node.output(i).empty() ? 0 : outputs[i].bytes();
    return bytes;
  }

  void note_product(const OnnxCall& call, CountedLayer& layer) const {
    const auto product = product_in(call);
    if (!product || !call.has(product->weights)) return;
    const Flow weights = flow_of(call.node.input(product->weights));
    layer.product = product->kind;
    layer.has_weights = weights.constant || flow_of(call.node.input(0)).constant;
    layer.integer = is_quantized_operator(layer.type);
    layer.dequantized = weights.layer && layers[*weights.layer].type == "DequantizeLinear";
  }

  void add_node(const onnx::NodeProto& node, const std::string& name) {
    if (node.output_size() == 0) return;
    const OnnxCall call{node, mapped(node.input(), [&](const std::string& input) { return flow_of(input).known; })};
    if (call.is("Constant")) return add_constant_node(call);
    if (call.is("If") && follow_branch(call, name)) return;

    const bool nested = std::ranges::any_of(node.attribute(), [](const auto& one) { return one.has_g(); });
    const std::vector<Known> outputs = outputs_for(call);
    CountedLayer layer{.node = name,
                       .type = node.op_type(),
                       .tensor = node.output(0),
                       .source = call.has(0) ? node.input(0) : "",
                       .macs = if_known([&] { return macs_of(call, outputs[0]); }),
                       .bytes = nested ? std::nullopt : if_known([&] { return bytes_of(call, outputs); }),
                       .elements = if_known([&] { return product_of(outputs[0].dims()); }),
                       .constant = call.has(0) && !nested};
    for (const std::string& input : node.input()) {
      const Flow flow = flow_of(input);
      layer.constant &= flow.constant || input.empty();
      if (flow.layer) layer.reads.push_back(*flow.layer);
    }
    note_product(call, layer);
    for (int i = 0; i < node.output_size(); ++i) {
      if (!node.output(i).empty()) tensors_[node.output(i)] = {outputs[i], layer.constant, layers.size()};
    }
    layers.push_back(std::move(layer));
  }

  OnnxFile file_;
  std::unordered_map<std::string, Flow> tensors_;
  std::unordered_map<std::string, std::optional<Known>> declared_;
  std::map<std::string, std::int64_t> sizes_;  // of the inputs' named dimensions
  bool inputs_are_fixed_ = true;
};

}  // namespace
}  // namespace nndyno::shapes

namespace nndyno {

std::vector<CountedLayer> count_onnx_work(const Path& path, const std::string& /*signature*/,
                                          const std::vector<Tensor>& inputs) {
  return shapes::OnnxCounter(path, inputs).layers;
}

}  // namespace nndyno

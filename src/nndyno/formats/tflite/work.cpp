// Counts the work of each operator of a TFLite graph.
#include <fmt/format.h>

#include <utility>

#include "nndyno/core/containers.h"
#include "nndyno/formats/tflite/shapes.h"

namespace nndyno::shapes {
namespace {

class TfliteCounter {
 public:
  TfliteCounter(const Path& path, const std::string& name, const std::vector<Tensor>& inputs)
      : file_(path),
        signature_(tflite::signature_named(file_.model(), name)),
        graph_(*file_.model().subgraphs()->Get(signature_ != nullptr ? signature_->subgraph() : 0)) {
    for (const tflite::Tensor* tensor : items(graph_.tensors())) tensors_.push_back(as_stored(*tensor));
    for (const Tensor& input : inputs) add_input(input);
    for (const tflite::Operator* op : items(graph_.operators())) add_operator(*op);
  }

  std::vector<CountedLayer> layers;

 private:
  struct Flow {
    std::string name;
    Known known;
    bool constant = false;
    bool quantized = false;
    std::optional<std::size_t> layer;  // that computes it
  };

  Flow as_stored(const tflite::Tensor& tensor) const {
    Tensor stored{tflite::info_of(tensor)};
    const tflite::Buffer* buffer = item_at(file_.model().buffers(), tensor.buffer());
    const ByteView data = buffer != nullptr && file_.is_constant(tensor) ? file_.data_of(*buffer) : ByteView();
    if (data.size() <= 8 * kMostValues) stored.data.assign(data.begin(), data.end());
    Flow flow{stored.info.name, known_from(stored), file_.is_constant(tensor), tflite::is_quantized(tensor)};
    flow.known.type = tflite::type_name(tensor);
    return flow;
  }

  void add_input(const Tensor& input) {
    std::optional<std::size_t> place;
    for (const std::int32_t index : items(graph_.inputs())) {
      if (tensors_[index].name == input.info.name) place = index;
    }
    for (const tflite::Port* port : items(signature_ != nullptr ? signature_->inputs() : nullptr)) {
      if (text_of(port->name()) == input.info.name) place = port->tensor();
    }
    if (!place) return;
    Known& known = tensors_[*place].known;
    const Known given = known_from(input);
    resized_ |= known.shape && known.shape != given.shape;
    known = {known.type, given.shape, given.values};
  }

  Flow flow_at(std::int32_t index) const { return index >= 0 ? tensors_[index] : Flow{.constant = true}; }

  // The file's own shape stands, unless an input has another than it states. An old file states none as a scalar's.
  void settle_outputs(const TfliteCall& call) {
    const auto inferred = if_known([&] { return output_of(call); });
    for (bool first = true; const std::int32_t index : items(call.op.outputs())) {
      if (index < 0) continue;
      Known& known = tensors_[index].known;
      if (resized_ || (known.shape == Shape() && !graph_.tensors()->Get(index)->has_rank())) known.shape.reset();
      if (!std::exchange(first, false) || !inferred || !is_sound(*inferred->shape)) continue;
      if (!known.shape) known.shape = inferred->shape;
      if (known.shape == inferred->shape && product_of(*known.shape) <= kMostValues) known.values = inferred->values;
    }
  }

  std::int64_t bytes_of(const TfliteCall& call, const Known& output) const {
    const int table = call.is("EMBEDDING_LOOKUP") ? 1 : call.is("GATHER GATHER_ND SLICE STRIDED_SLICE") ? 0 : -1;
    expect(!call.is("WHILE IF CALL_ONCE STABLEHLO_COMPOSITE"));
    std::int64_t bytes = 0;
    for (int place = 0; const std::int32_t index : items(call.op.inputs())) {
      const Known& input = call.inputs[place];
      if (index >= 0 && !call.is("SHAPE"))
        bytes += place == table ? Known{input.type, output.shape}.bytes() : input.bytes();
      ++place;
    }
    for (const std::int32_t index : items(call.op.outputs())) bytes += index >= 0 ? tensors_[index].known.bytes() : 0;
    return bytes;
  }

  void add_operator(const tflite::Operator& op) {
    const std::vector<Flow> inputs = mapped(copy_of<std::int32_t>(op.inputs()), [&](int at) { return flow_at(at); });
    const TfliteCall call{file_, op, file_.type_of(op), mapped(inputs, &Flow::known)};
    settle_outputs(call);
    const Flow output = flow_at(items(op.outputs()).empty() ? -1 : op.outputs()->Get(0));
    CountedLayer layer{.node = fmt::format("{}#{}", call.type, layers.size()),
                       .type = call.type,
                       .tensor = output.name,
                       .source = inputs.empty() ? "" : inputs[0].name,
                       .macs = if_known([&] { return macs_of(call, output.known); }),
                       .bytes = if_known([&] { return bytes_of(call, output.known); }),
                       .elements = if_known([&] { return product_of(output.known.dims()); }),
                       .product = inputs.size() > 1 ? product_in(call) : std::nullopt,
                       .constant = !inputs.empty() && std::ranges::all_of(inputs, &Flow::constant)};
    for (const Flow& input : inputs) {
      if (input.layer) layer.reads.push_back(*input.layer);
    }
    if (layer.product) {
      layer.has_weights = inputs[1].constant;
      layer.integer = inputs[1].quantized;
    }
    for (const std::int32_t index : items(op.outputs())) {
      if (index >= 0)
        std::tie(tensors_[index].constant, tensors_[index].layer) = std::pair(layer.constant, layers.size());
    }
    layers.push_back(std::move(layer));
  }

  tflite::File file_;
  const tflite::Signature* signature_;
  const tflite::Subgraph& graph_;
  std::vector<Flow> tensors_;
  bool resized_ = false;
};

}  // namespace
}  // namespace nndyno::shapes

namespace nndyno {

std::vector<CountedLayer> count_tflite_work(const Path& path, const std::string& signature,
                                            const std::vector<Tensor>& inputs) {
  return shapes::TfliteCounter(path, signature, inputs).layers;
}

}  // namespace nndyno

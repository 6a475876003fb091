#include "nndyno/runtimes/litert/graph.h"

#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"
#include "nndyno/runtimes/common/tflite_format.h"
#include "nndyno/runtimes/litert/variables.h"

namespace nndyno::runtimes::litert {
namespace {

constexpr std::string_view kNoSignature = "<placeholder signature>";

}  // namespace

Shape shape_of(const c::Layout& layout) {
  return {layout.dimensions, layout.dimensions + std::min<int>(layout.rank, c::kMaxRank)};
}

c::TensorType type_of(DType dtype, std::span<const std::int64_t> shape) {
  if (shape.size() > c::kMaxRank || std::ranges::any_of(shape, [](std::int64_t size) { return size > INT32_MAX; })) {
    throw Error(ErrorKind::unsupported, "LiteRT cannot hold a tensor of " + shape_text({shape.begin(), shape.end()}));
  }
  c::TensorType type{.element = code_in(kTfliteTypes, dtype)};
  type.layout.rank = shape.size();
  std::ranges::copy(shape, type.layout.dimensions);
  return type;
}

Graph::Graph(const Api& api, c::Environment* environment, const adapter::LoadRequest& request) : api_(api) {
  load(environment, request.bytes);
  choose_signature(request.text("signature"));
  inputs_ = inputs_of(signature_);
  outputs_ = outputs_of(signature_);
  operator_count_ =
      api.GetNumSubgraphOps.get(api.GetSignatureSubgraph.get(api.GetModelSignature.get(model(), signature_)));
  has_state_ = !private_copy_.empty() || uses_resources();
}

std::vector<TensorInfo> Graph::inputs_of(c::Index signature) const {
  c::Signature* const held = api_.GetModelSignature.get(model(), signature);
  std::vector<TensorInfo> infos(api_.GetNumSignatureInputs.get(held));
  for (c::Index i = 0; i < infos.size(); ++i)
    infos[i] = describe(api_.GetSignatureInputTensorByIndex.get(held, i), api_.GetSignatureInputName.get(held, i));
  return infos;
}

std::vector<TensorInfo> Graph::outputs_of(c::Index signature) const {
  c::Signature* const held = api_.GetModelSignature.get(model(), signature);
  std::vector<TensorInfo> infos(api_.GetNumSignatureOutputs.get(held));
  for (c::Index i = 0; i < infos.size(); ++i)
    infos[i] = describe(api_.GetSignatureOutputTensorByIndex.get(held, i), api_.GetSignatureOutputName.get(held, i));
  return infos;
}

void Graph::load(c::Environment* environment, ByteView bytes) {
  c::Model* model = nullptr;
  const c::Status status = api_.CreateModelFromBuffer.attempt(environment, bytes.data(), bytes.size(), &model);
  if (status == c::kUnsupported) {
    forget_complaints();
    private_copy_.assign(bytes.begin(), bytes.end());
    const HiddenVariables hidden(private_copy_);
    api_.CreateModelFromBuffer(environment, private_copy_.data(), private_copy_.size(), &model);
  } else if (status != 0) {
    throw Error(ErrorKind::bad_input, "LiteRT cannot read it: " + take_complaints(), status);
  }
  model_.reset(model);
}

void Graph::choose_signature(const std::optional<std::string>& name) {
  for (c::Index i = 0; i < api_.GetNumModelSignatures.get(model()); ++i) {
    const std::string key = api_.GetSignatureKey.get(api_.GetModelSignature.get(model(), i));
    signature_names_.push_back(key == kNoSignature ? "" : key);
  }
  if (name || std::ranges::count(signature_names_, "serving_default") > 0)
    signature_ = signature_named(name.value_or("serving_default"));
}

c::Index Graph::signature_named(const std::string& name) const {
  const auto found = std::ranges::find(signature_names_, name);
  if (found != signature_names_.end()) return found - signature_names_.begin();
  std::vector<std::string> names = signature_names_;
  std::erase(names, "");
  throw bad_input(unknown_name("signature", name, names));
}

TensorInfo Graph::describe(c::Tensor* tensor, const char* name) const {
  const c::TensorType type = api_.GetRankedTensorType.get(tensor);
  TensorInfo info{.name = name, .dtype = dtype_in(kTfliteTypes, type.element), .shape = shape_of(type.layout)};
  if (const std::string own = api_.GetTensorName.get(tensor); own != name) info.alias = own;
  const int kind = api_.GetQuantizationTypeId.get(tensor);
  if (kind == c::per_tensor) {
    const auto [scale, zero_point] = api_.GetPerTensorQuantization.get(tensor);
    if (scale != 0) info.quantization = Quantization{{scale}, {zero_point}};
  } else if (kind == c::per_channel) {
    const auto [axis, count, scales, zero_points] = api_.GetPerChannelQuantization.get(tensor);
    info.quantization = Quantization{{scales, scales + count}, {zero_points, zero_points + count}, axis};
  }
  if (is_float(info.dtype)) info.quantization.reset();
  return info;
}

bool Graph::uses_resources() const {
  for (c::Index i = 0; i < api_.GetNumModelSubgraphs.get(model()); ++i) {
    c::Subgraph* const subgraph = api_.GetModelSubgraph.get(model(), i);
    for (c::Index node = 0; node < api_.GetNumSubgraphOps.get(subgraph); ++node) {
      if (api_.GetOpCode.get(api_.GetSubgraphOp.get(subgraph, node)) == schema::kVarHandle) return true;
    }
  }
  return false;
}

std::string Graph::operator_name(c::Index subgraph, c::Index node) const {
  if (subgraph >= api_.GetNumModelSubgraphs.get(model())) return "";
  c::Subgraph* const operators = api_.GetModelSubgraph.get(model(), subgraph);
  if (node >= api_.GetNumSubgraphOps.get(operators)) return "";
  c::Op* const op = api_.GetSubgraphOp.get(operators, node);
  if (api_.GetNumOpOutputs.get(op) == 0) return "node_" + std::to_string(node);
  return api_.GetTensorName.get(api_.GetOpOutput.get(op, 0));
}

}  // namespace nndyno::runtimes::litert

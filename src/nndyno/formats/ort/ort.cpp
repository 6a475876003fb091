// ONNX Runtime's .ort: an optimised ONNX model in a flatbuffer.
#include <fmt/format.h>
#include <ort_generated.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/flatbuffer.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/onnx/file.h"

namespace nndyno {
namespace {

TensorInfo ort_info(const std::string& name, const ort_format::Type* type) {
  const ort_format::TensorType* tensor = type != nullptr ? type->kind_as_TensorType() : nullptr;
  TensorInfo info{.name = name, .unknown_rank = tensor == nullptr || tensor->shape() == nullptr};
  if (tensor != nullptr) info.dtype = enum_named<DType>(onnx_type_name(tensor->element())).value_or(DType::other);
  if (info.unknown_rank) return info;
  for (const ort_format::Dimension* dimension : items(tensor->shape()->all())) {
    const ort_format::Size* size = dimension->size();
    info.shape.push_back(size != nullptr && size->kind() == 1 && size->number() >= 0 ? size->number() : kDynamic);
    info.dim_names.push_back(size != nullptr ? text_of(size->name()) : "");
  }
  if (is_static(info.shape)) info.dim_names.clear();
  return info;
}

Signature ort_signature(const ort_format::Graph& graph) {
  std::map<std::string, const ort_format::Type*> types;
  for (const ort_format::Value* value : items(graph.values())) types[text_of(value->name())] = value->type();
  std::set<std::string> constants;
  for (const ort_format::Constant* constant : items(graph.constants())) constants.insert(text_of(constant->name()));
  Signature signature;
  for (const flatbuffers::String* name : items(graph.inputs())) {
    if (!constants.contains(name->str())) signature.inputs.push_back(ort_info(name->str(), types[name->str()]));
  }
  for (const flatbuffers::String* name : items(graph.outputs())) {
    signature.outputs.push_back(ort_info(name->str(), types[name->str()]));
  }
  return signature;
}

void count_ort_graph(ModelSummary& summary, const ort_format::Graph& graph) {
  for (const ort_format::Constant* constant : items(graph.constants())) {
    count_weights(summary, onnx_type_name(constant->element()), copy_of<std::int64_t>(constant->shape()));
  }
  for (const ort_format::Node* node : items(graph.nodes())) {
    count_operator(summary, text_of(node->domain()), text_of(node->type()));
    for (const ort_format::Attribute* attribute : items(node->attributes())) {
      if (text_of(attribute->name()) == kAccuracyLevel) note_accuracy_level(summary, attribute->integer());
      if (attribute->body() != nullptr) count_ort_graph(summary, *attribute->body());
    }
  }
}

}  // namespace

ModelSummary summarize_ort(const Path& path) {
  const FileBytes file(path);
  const auto* root = verified_root<ort_format::File>(file.bytes());
  const ort_format::Model* model = root != nullptr ? root->model() : nullptr;
  if (model == nullptr || model->graph() == nullptr) throw damaged_model(path, "ONNX Runtime");
  ModelSummary summary{
      .format = ModelFormat::ort,
      .version = "ORTM " + text_of(root->version()),
      .producer = std::string(trim(text_of(model->producer()) + " " + text_of(model->producer_version()))),
      .signatures = {ort_signature(*model->graph())}};
  // The runtime lists every set that it knows, whether the model uses it or not.
  for (const ort_format::OperatorSet* set : items(model->operator_sets())) {
    if (text_of(set->domain()).empty()) summary.version += fmt::format(", opset {}", set->version());
  }
  count_ort_graph(summary, *model->graph());
  return summary;
}

const Registration<Format> kOrt(
    {.id = ModelFormat::ort,
     .title = "ONNX",
     .extension = ".ort",
     .magic = "ORTM",
     .summarize = summarize_ort,
     .no_layers = "is in ONNX Runtime's .ort format, whose layers cannot be reached; name the .onnx that it was made "
                  "from, or check its outputs with `nndyno suite`",
     .state = State::none});

}  // namespace nndyno

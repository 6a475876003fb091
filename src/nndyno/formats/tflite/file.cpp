#include "nndyno/formats/tflite/file.h"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/core/tflite_operators.h"
#include "nndyno/formats/format.h"

namespace nndyno::tflite {
namespace {

// In the order of the format's numbers.
constexpr std::string_view kTypeNames =
    "float32, float16, int32, uint8, int64, string, bool, int16, complex64, int8, float64, complex128, uint64, "
    "resource, variant, uint32, uint16, int4, bfloat16, int2, uint4, float8e4m3fn, float8e5m2";

bool is_sound(const Model& model, const Subgraph& graph, std::size_t file_size) {
  const auto are_tensors = [&](const flatbuffers::Vector<std::int32_t>* indices, std::int64_t lowest) {
    return std::ranges::all_of(copy_of<std::int64_t>(indices),
                               [&](std::int64_t i) { return i >= lowest && i < items(graph.tensors()).size(); });
  };
  for (const Operator* op : items(graph.operators())) {
    if (item_at(model.codes(), op->code_index()) == nullptr) return false;
    if (!are_tensors(op->inputs(), -1) || !are_tensors(op->outputs(), -1)) return false;  // -1 leaves one out
    if (!are_tensors(op->intermediates(), -1)) return false;
    if (!lies_within(op->far_options_offset(), op->far_options_size(), file_size)) return false;
  }
  return are_tensors(graph.inputs(), 0) && are_tensors(graph.outputs(), 0);
}

bool is_sound(const Model& model, const Signature& signature) {
  const Subgraph* graph = item_at(model.subgraphs(), signature.subgraph());
  if (graph == nullptr) return false;
  for (const auto* ports : {signature.inputs(), signature.outputs()}) {
    for (const Port* port : items(ports)) {
      if (item_at(graph->tensors(), port->tensor()) == nullptr) return false;
    }
  }
  return true;
}

bool is_sound(const Model& model, std::size_t file_size) {
  const auto all = [](const auto* vector, auto test) {
    return std::all_of(items(vector).begin(), items(vector).end(), test);
  };
  return item_at(model.subgraphs(), 0) != nullptr &&
         all(model.buffers(), [&](const Buffer* b) { return lies_within(b->offset(), b->size(), file_size); }) &&
         all(model.subgraphs(), [&](const Subgraph* graph) { return is_sound(model, *graph, file_size); }) &&
         all(model.signatures(), [&](const Signature* signature) { return is_sound(model, *signature); });
}

std::vector<TensorInfo> infos_of(const Subgraph& graph, const flatbuffers::Vector<std::int32_t>* indices) {
  std::vector<TensorInfo> infos;
  for (const std::int32_t index : items(indices)) infos.push_back(info_of(*graph.tensors()->Get(index)));
  return infos;
}

std::vector<TensorInfo> infos_of(const Subgraph& graph, const flatbuffers::Vector<flatbuffers::Offset<Port>>* ports) {
  std::vector<TensorInfo> infos;
  for (const Port* port : items(ports)) {
    TensorInfo& info = infos.emplace_back(info_of(*graph.tensors()->Get(port->tensor())));
    info.alias = std::exchange(info.name, text_of(port->name()));
  }
  return infos;
}

std::vector<nndyno::Signature> signatures_of(const Model& model) {
  std::vector<nndyno::Signature> signatures;
  for (const Signature* signature : items(model.signatures())) {
    const Subgraph& graph = *model.subgraphs()->Get(signature->subgraph());
    signatures.push_back(
        {text_of(signature->key()), infos_of(graph, signature->inputs()), infos_of(graph, signature->outputs())});
  }
  const Subgraph& main = *model.subgraphs()->Get(0);
  if (signatures.empty()) signatures.push_back({"", infos_of(main, main.inputs()), infos_of(main, main.outputs())});
  return signatures;
}

std::string backend_of(std::string_view operator_type) {
  if (operator_type == "DISPATCH_OP") return "vendor NPU";
  if (operator_type == "edgetpu-custom-op") return "Edge TPU";
  if (operator_type == "ethos-u") return "Ethos-U";
  return operator_type.starts_with("Flex") ? "TensorFlow (Flex)" : "";
}

}  // namespace

File::File(const Path& path) : file_(path), model_(verified_root<Model>(file_.bytes())) {
  if (model_ == nullptr || !is_sound(*model_, bytes().size())) throw damaged_model(path, "TFLite");
}

ByteView File::data_of(const Buffer& buffer) const {
  if (buffer.offset() > 1) return bytes().subspan(buffer.offset(), buffer.size());
  return std::as_bytes(std::span(items(buffer.data()).data(), items(buffer.data()).size()));
}

bool File::is_constant(const Tensor& tensor) const {
  const Buffer* buffer = item_at(model_->buffers(), tensor.buffer());
  return !tensor.is_variable() && (tensor.external_buffer() != 0 || (buffer != nullptr && !data_of(*buffer).empty()));
}

std::string File::type_of(const Operator& op) const {
  const OperatorCode& code = *model_->codes()->Get(op.code_index());
  const int number = std::max<int>(code.small_code(), code.code());
  const std::string name = tflite_operator_name(number);
  return name == "CUSTOM" ? text_of(code.custom_name()) : name;
}

std::string type_name(const Tensor& tensor) {
  const std::string_view name = nth_name(kTypeNames, tensor.type());
  return name.empty() ? fmt::format("type {}", tensor.type()) : std::string(name);
}

const Signature* signature_named(const Model& model, const std::string& name) {
  std::vector<std::string> names;
  for (const Signature* signature : items(model.signatures())) {
    names.push_back(text_of(signature->key()));
    if (name.empty() || name == names.back()) return signature;
  }
  if (!name.empty()) throw bad_input(unknown_name("signature", name, names));
  return nullptr;
}

TensorInfo info_of(const Tensor& tensor) {
  const bool has_signature = !items(tensor.shape_signature()).empty();
  TensorInfo info{.name = text_of(tensor.name()),
                  .dtype = enum_named<DType>(type_name(tensor)).value_or(DType::other),
                  .shape = copy_of<std::int64_t>(has_signature ? tensor.shape_signature() : tensor.shape())};
  const Quantization* stored = tensor.quantization();
  if (is_integer(info.dtype) && stored != nullptr && !items(stored->scales()).empty()) {
    info.quantization = {copy_of<float>(stored->scales()), copy_of<std::int64_t>(stored->zero_points()),
                         stored->axis()};
  }
  return info;
}

bool is_quantized(const Tensor& tensor) {
  const Quantization* stored = tensor.quantization();
  if (stored == nullptr || (items(stored->scales()).empty() && stored->details() == nullptr)) return false;
  return type_name(tensor).find("int") != std::string::npos;
}

}  // namespace nndyno::tflite

namespace nndyno {

namespace {

// Given floats, TFLite's kernels quantise them for such an operator. A DEQUANTIZE in between prevents that.
bool multiplies_by_integers(const tflite::File& file, const tflite::Subgraph& graph, const tflite::Operator& op,
                            std::string_view type) {
  if (type == "DEQUANTIZE" || type == "EMBEDDING_LOOKUP" || type == "GATHER") return false;
  return std::ranges::any_of(items(op.inputs()), [&](std::int32_t index) {
    const tflite::Tensor* tensor = item_at(graph.tensors(), index);
    return tensor != nullptr && file.is_constant(*tensor) && tflite::is_quantized(*tensor);
  });
}

}  // namespace

// litert-torch's recurrent layers and rings pass over the tokens that equal a constant.
std::optional<std::int64_t> padding_token_of(const tflite::File& file) {
  std::set<std::int32_t> compared;
  for (const tflite::Signature* signature : items(file.model().signatures())) {
    if (!text_of(signature->key()).starts_with("prefill")) continue;
    const tflite::Subgraph* graph = item_at(file.model().subgraphs(), signature->subgraph());
    for (const tflite::Port* port : items(signature->inputs())) {
      if (graph == nullptr || text_of(port->name()) != "tokens") continue;
      for (const tflite::Operator* op : items(graph->operators())) {
        if (items(op->inputs()).size() != 2 || std::cmp_not_equal(op->inputs()->Get(0), port->tensor()) ||
            file.type_of(*op) != "NOT_EQUAL")
          continue;
        const tflite::Tensor* other = item_at(graph->tensors(), op->inputs()->Get(1));
        const tflite::Buffer* buffer = other != nullptr ? item_at(file.model().buffers(), other->buffer()) : nullptr;
        const ByteView data = buffer != nullptr ? file.data_of(*buffer) : ByteView();
        std::int32_t token = -1;
        if (data.size() == sizeof token) std::memcpy(&token, data.data(), sizeof token);
        compared.insert(token);
      }
    }
  }
  return compared.size() == 1 && *compared.begin() >= 0 ? std::optional(*compared.begin()) : std::nullopt;
}

ModelSummary summarize_tflite(const Path& path) {
  const tflite::File file(path);
  ModelSummary summary{.format = ModelFormat::tflite,
                       .version = fmt::format("schema {}", file.model().version()),
                       .producer = text_of(file.model().description()),
                       .signatures = tflite::signatures_of(file.model())};
  for (const tflite::Subgraph* graph : items(file.model().subgraphs())) {
    for (const tflite::Operator* op : items(graph->operators())) {
      const std::string type = file.type_of(*op);
      ++summary.operators[type];
      if (multiplies_by_integers(file, *graph, *op, type)) summary.product_precision = "int8";
      if (const std::string backend = tflite::backend_of(type); !backend.empty()) ++summary.backends[backend];
    }
    for (const tflite::Tensor* tensor : items(graph->tensors())) {
      summary.quantized = summary.quantized || tflite::is_quantized(*tensor);
      if (file.is_constant(*tensor)) {
        count_weights(summary, tflite::type_name(*tensor), copy_of<std::int64_t>(tensor->shape()));
      } else if (tflite::is_quantized(*tensor) && summary.activation_precision != "int8") {
        summary.activation_precision = tflite::type_name(*tensor) == "int16" ? "int16" : "int8";
      }
    }
  }
  if (const auto token = padding_token_of(file)) summary.decoder = DecoderFacts{.padding_token = token};
  return summary;
}

const Registration<Format> kTflite({.id = ModelFormat::tflite,
                                    .title = "TFLite",
                                    .extension = ".tflite",
                                    .magic = "TFL3",
                                    .summarize = summarize_tflite,
                                    .metadata = tflite_metadata,
                                    .open_graph = open_tflite_graph,
                                    .count_work = count_tflite_work,
                                    .standalone_cuts = true,
                                    .channels_last = true,
                                    .signature_reorders = true});

}  // namespace nndyno

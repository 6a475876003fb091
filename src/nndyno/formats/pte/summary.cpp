#include <fmt/format.h>
#include <program_generated.h>
#include <runtime_schema_generated.h>

#include <cstring>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/flatbuffer.h"
#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

namespace et = executorch_flatbuffer;

// Zero where the bytes end first.
template <class Number>
Number number_at(ByteView bytes, std::size_t offset) {
  Number number = 0;
  if (lies_within(offset, sizeof number, bytes.size())) std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

bool has_magic(ByteView bytes, std::size_t offset, std::string_view magic) {
  return number_at<std::uint32_t>(bytes, offset) == number_at<std::uint32_t>(std::as_bytes(std::span(magic)), 0);
}

std::string scalar_type_name(et::ScalarType type) {
  static const std::map<std::string, std::string> kOurs{{"byte", "uint8"},    {"char", "int8"},     {"short", "int16"},
                                                        {"int", "int32"},     {"long", "int64"},    {"half", "float16"},
                                                        {"float", "float32"}, {"double", "float64"}};
  const std::string name = lowercase(et::EnumNameScalarType(type));
  return kOurs.contains(name) ? kOurs.at(name) : name;
}

std::vector<TensorInfo> value_infos(const et::ExecutionPlan& method, const flatbuffers::Vector<std::int32_t>* indices,
                                    std::string_view role) {
  std::vector<TensorInfo> infos;
  for (const std::int32_t index : items(indices)) {
    TensorInfo info{.name = fmt::format("{}_{}", role, infos.size())};
    const et::EValue* value = item_at(method.values(), index);
    const et::KernelTypes kind = value != nullptr ? value->val_type() : et::KernelTypes::NONE;
    if (const et::Tensor* tensor = kind == et::KernelTypes::Tensor ? value->val_as_Tensor() : nullptr) {
      info.dtype = enum_named<DType>(scalar_type_name(tensor->scalar_type())).value_or(DType::other);
      info.shape = copy_of<std::int64_t>(tensor->sizes());
      info.bounded = tensor->shape_dynamism() != et::TensorShapeDynamism::STATIC;
    }
    if (kind == et::KernelTypes::Int) info.dtype = DType::int64;
    if (kind == et::KernelTypes::Double) info.dtype = DType::float64;
    if (kind == et::KernelTypes::Bool) info.dtype = DType::bool_;
    infos.push_back(std::move(info));
  }
  return infos;
}

// XNNPACK's part of a program is a graph of its own, unlike a vendor's bytecode.
void add_xnnpack_graph(ModelSummary& summary, ByteView blob) {
  if (has_magic(blob, 4, "XH00")) {
    blob = blob.subspan(std::min<std::size_t>(number_at<std::uint32_t>(blob, 10), blob.size()));
  }
  const auto* graph = verified_root<fb_xnnpack::XNNGraph>(blob);
  if (graph == nullptr) return;
  for (const fb_xnnpack::XNode* node : items(graph->xnodes())) {
    const std::string type = fb_xnnpack::EnumNameXNodeUnion(node->xnode_union_type());
    ++summary.operators[type.empty() ? "XNN (unknown)" : type];
  }
  for (const fb_xnnpack::XValue* value : items(graph->xvalues())) {
    const auto* quantized = value->xvalue_union_as_XNNQuantizedTensorValue();
    const auto* tensor = quantized != nullptr ? quantized->tensor_value() : value->xvalue_union_as_XNNTensorValue();
    summary.quantized = summary.quantized || quantized != nullptr;
    if (tensor == nullptr) continue;
    if (tensor->constant_buffer_idx() == 0) {
      if (quantized != nullptr) summary.activation_precision = "int8";
      continue;
    }
    std::string type = split(fb_xnnpack::EnumNameXNNDatatype(tensor->datatype()), '_').back();
    if (type.starts_with("fp")) type.replace(0, 2, "float");
    count_weights(summary, type, copy_of<std::int64_t>(tensor->dims()));
  }
}

class Program {
 public:
  explicit Program(const Path& path) : file_(path), root_(verified_root<et::Program>(file_.bytes())) {
    if (root_ == nullptr) throw damaged_model(path, "ExecuTorch");
    const ByteView bytes = file_.bytes();
    const std::uint64_t base = has_magic(bytes, 8, "eh00") ? number_at<std::uint64_t>(bytes, 24) : 0;
    for (const et::DataSegment* segment : items(root_->segments())) {
      const bool whole = base <= bytes.size() && lies_within(segment->offset(), segment->size(), bytes.size() - base);
      if (!whole && segment->size() > 0) throw damaged_model(path, "ExecuTorch");
      segments_.push_back(whole ? bytes.subspan(base + segment->offset(), segment->size()) : ByteView());
    }
  }

  const et::Program& root() const { return *root_; }

  ByteView blob_of(const et::BackendDelegate& delegate) const {
    const et::BackendDelegateDataReference* where = delegate.processed();
    if (where == nullptr) return {};
    if (where->location() == et::DataLocation::SEGMENT) {
      return where->index() < segments_.size() ? segments_[where->index()] : ByteView();
    }
    const auto* blob = item_at(root_->backend_delegate_data(), where->index());
    if (blob == nullptr) return {};
    return std::as_bytes(std::span(items(blob->data()).data(), items(blob->data()).size()));
  }

 private:
  FileBytes file_;
  const et::Program* root_;
  std::vector<ByteView> segments_;
};

void add_kernels(ModelSummary& summary, const et::ExecutionPlan& method) {
  for (const et::Chain* chain : items(method.chains())) {
    for (const et::Instruction* instruction : items(chain->instructions())) {
      const et::KernelCall* call = instruction->instr_args_as_KernelCall();
      const et::Operator* op = call != nullptr ? item_at(method.operators(), call->op_index()) : nullptr;
      if (op == nullptr) continue;
      const std::string name = text_of(op->name());
      const std::string overload = text_of(op->overload());
      ++summary.operators[overload.empty() ? name : name + "." + overload];
      if (name.find("quantize") != std::string::npos || name.starts_with("torchao")) summary.quantized = true;
      if (name.find("::quantize_per_") != std::string::npos) summary.activation_precision = "int8";
    }
  }
}

// Exporters state a language model's limits in methods that return a constant.
std::optional<std::int64_t> stated_number(const et::Program& program, std::string_view name) {
  for (const et::ExecutionPlan* method : items(program.execution_plan())) {
    if (text_of(method->name()) != name || items(method->outputs()).size() != 1) continue;
    const et::EValue* value = item_at(method->values(), method->outputs()->Get(0));
    if (value != nullptr && value->val_as_Int() != nullptr) return value->val_as_Int()->int_val();
  }
  return std::nullopt;
}

// The buffers that a run writes into for the next, each with whether it does so at the tokens' positions.
std::map<std::int32_t, bool> written_buffers(const et::ExecutionPlan& method) {
  static const std::map<std::string, std::size_t> kWritten{
      {"aten::copy_", 0}, {"aten::index_put_", 0}, {"llama::update_cache", 1}, {"llama::update_cache_with_indices", 1}};
  std::map<std::int32_t, bool> buffers;
  std::set<std::int32_t> indexed;
  std::set<std::int32_t> computed;
  for (const et::Chain* chain : items(method.chains())) {
    for (const et::Instruction* instruction : items(chain->instructions())) {
      const et::KernelCall* call = instruction->instr_args_as_KernelCall();
      const et::Operator* op = call != nullptr ? item_at(method.operators(), call->op_index()) : nullptr;
      if (op == nullptr || items(call->args()).size() < 2) continue;
      const std::string name = text_of(op->name());
      const bool writes = kWritten.contains(name);
      const std::int32_t target = call->args()->Get(writes ? kWritten.at(name) : 0);
      if (name == "aten::index_put" || (writes && name != "aten::copy_")) indexed.insert(target);
      if (writes && !computed.contains(target)) buffers[target] = indexed.contains(target);
      if (!writes) computed.insert(call->args()->Get(call->args()->size() - 1));
    }
  }
  return buffers;
}

// One that has no place for each token of the context is a ring, or a recurrent state.
void count_cache(DecoderFacts& facts, const et::ExecutionPlan& method) {
  double total = 0;
  double states = 0;
  for (const auto& [index, by_position] : written_buffers(method)) {
    const et::EValue* value = item_at(method.values(), index);
    const et::Tensor* tensor = value != nullptr ? value->val_as_Tensor() : nullptr;
    const Shape shape = tensor != nullptr ? copy_of<std::int64_t>(tensor->sizes()) : Shape();
    if (shape.size() < 3) continue;  // such as the positions in a ring
    auto bytes = static_cast<double>(
        element_size(enum_named<DType>(scalar_type_name(tensor->scalar_type())).value_or(DType::other)));
    for (const std::int64_t size : shape) bytes *= static_cast<double>(std::max<std::int64_t>(size, 0));
    total += bytes;
    if (!by_position || std::max(shape[1], shape[2]) < facts.context) states += bytes;
  }
  if (total <= 0 || total >= 1e15) return;
  facts.cache_bytes = static_cast<std::int64_t>(total);
  if (states > 0) facts.state_bytes = static_cast<std::int64_t>(states);
}

std::optional<DecoderFacts> decoder_facts_of(const et::Program& program) {
  DecoderFacts facts{.context = stated_number(program, "get_max_context_len")};
  if (!facts.context) facts.context = stated_number(program, "get_max_seq_len");
  if (!facts.context) return std::nullopt;
  for (const et::ExecutionPlan* method : items(program.execution_plan())) {
    if (text_of(method->name()) == "forward") count_cache(facts, *method);
  }
  return facts;
}

Metadata stated_numbers(const Path& path) {
  const Program program(path);
  Metadata numbers;
  for (const char* name : {"decoder_start_token_id", "get_eos_id"}) {
    if (const auto number = stated_number(program.root(), name)) numbers[name] = std::to_string(*number);
  }
  return numbers;
}

}  // namespace

ModelSummary summarize_pte(const Path& path) {
  const Program program(path);
  ModelSummary summary{.format = ModelFormat::pte, .version = fmt::format("ET12, schema {}", program.root().version())};
  for (const et::ExecutionPlan* method : items(program.root().execution_plan())) {
    summary.signatures.push_back({text_of(method->name()), value_infos(*method, method->inputs(), "input"),
                                  value_infos(*method, method->outputs(), "output")});
    add_kernels(summary, *method);
    for (const et::BackendDelegate* delegate : items(method->delegates())) {
      ++summary.backends[text_of(delegate->id())];
      if (text_of(delegate->id()) == "XnnpackBackend") add_xnnpack_graph(summary, program.blob_of(*delegate));
    }
    for (const et::EValue* value : items(method->values())) {
      const et::Tensor* tensor = value->val_as_Tensor();
      if (tensor == nullptr || tensor->allocation_info() != nullptr) continue;
      const et::ExtraTensorInfo* extra = tensor->extra_tensor_info();
      if (tensor->data_buffer_idx() > 0 ||
          (extra != nullptr && extra->location() == et::TensorDataLocation::EXTERNAL)) {
        count_weights(summary, scalar_type_name(tensor->scalar_type()), copy_of<std::int64_t>(tensor->sizes()));
      }
    }
  }
  summary.decoder = decoder_facts_of(program.root());
  const Path weights = Path(path).replace_extension(".ptd");  // a .pte does not name them
  if (std::filesystem::exists(weights)) summary.external_files.push_back(weights.filename());
  return summary;
}

const Registration<Format> kPte(
    {.id = ModelFormat::pte,
     .title = "ExecuTorch",
     .extension = ".pte",
     .magic = "ET12",
     .summarize = summarize_pte,
     .metadata = stated_numbers,
     .runtime_shows_layers = true,
     .entry_point = "method",
     .state = State::slow_to_reset,
     .no_delegate = "this .pte has no delegate, so it runs on ExecuTorch's own kernels, often many times slower; "
                    "export it with a partitioner such as XNNPACK's"});

}  // namespace nndyno

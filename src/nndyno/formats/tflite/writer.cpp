// A flatbuffer's offsets point forward, so a new root can be built in front of the original bytes and point into them.
// What we do not understand then survives untouched. A standalone cut copies what it needs instead, to be small, and
// falls back on pointing if it meets something that cannot be copied without being understood.
#include "nndyno/formats/tflite/writer.h"

#include <bit>
#include <cstring>
#include <map>
#include <ostream>

#include "nndyno/core/containers.h"
#include "nndyno/formats/format.h"

namespace nndyno::tflite {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;
using flatbuffers::voffset_t;

constexpr std::size_t kAlignment = 64;
constexpr voffset_t kFirstField = 4;

// Kinds of operator options, by their place in the format's union. The others hold only numbers.
const std::set<int> kOptionsWithList{17, 30, 115};               // reshape, squeeze, bucketize: in the first field
const std::set<int> kOptionsWithLinks{3, 16, 92, 93, 103, 111};  // to subgraphs, strings or several lists

struct CannotCopy {};

const flatbuffers::Table& raw(const void* table) { return *static_cast<const flatbuffers::Table*>(table); }

// Where each field that is present lies in the table.
std::map<voffset_t, voffset_t> fields_by_place(const void* table) {
  std::map<voffset_t, voffset_t> fields;
  const auto end = flatbuffers::ReadScalar<voffset_t>(raw(table).GetVTable());
  for (std::size_t field = kFirstField; field < end; field += sizeof(voffset_t)) {
    if (const voffset_t place = raw(table).GetOptionalFieldOffset(field); place != 0) fields[place] = field;
  }
  return fields;
}

// Visits each offset to data beyond the flatbuffer, with the address of its field.
template <class Visit>
void for_each_far_offset(const Model& model, Visit visit) {
  for (const Buffer* buffer : items(model.buffers())) {
    if (buffer->offset() > 1) visit(buffer->offset(), raw(buffer).GetAddressOf(Buffer::VT_OFFSET));
  }
  for (const Subgraph* graph : items(model.subgraphs())) {
    for (const Operator* op : items(graph->operators())) {
      if (op->far_options_offset() > 1)
        visit(op->far_options_offset(), raw(op).GetAddressOf(Operator::VT_FAR_OPTIONS_OFFSET));
    }
  }
}

class Writer {
 public:
  Writer(const Source& source, const Cut& cut, bool copying)
      : source_(source),
        model_(source.file.model()),
        subgraph_(*model_.subgraphs()->Get(source.subgraph)),
        cut_(cut),
        slice_(source.graph, cut),
        copying_(copying),
        builder_(copying ? 1024 : std::min<std::size_t>(source.file.bytes().size(), 1 << 28) + (1 << 20)) {}

  void write(std::ostream& out) {
    if (copying_) {
      buffers_.push_back(CreateBuffer(builder_));
    } else {
      keep_original();
    }
    const Offset<Model> root = model();
    FinishModelBuffer(builder_, root);
    if (!copying_) shift_far_offsets();
    out.write(reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize());
    out.write(reinterpret_cast<const char*>(far_.data()), std::ssize(far_));
  }

 private:
  void keep_original() {
    const ByteView bytes = source_.file.bytes();
    std::uint64_t end = bytes.size();
    for_each_far_offset(model_, [&](std::uint64_t offset, const void*) { end = std::min(end, offset); });
    original_size_ = (end + kAlignment - 1) / kAlignment * kAlignment;
    const ByteView original = bytes.first(std::min(original_size_, bytes.size()));
    far_ = bytes.subspan(original.size());
    builder_.Align(kAlignment);
    builder_.Pad(original_size_ - original.size());
    builder_.PushBytes(reinterpret_cast<const std::uint8_t*>(original.data()), original.size());
    for (ValueId id = 0; id < source_.graph.values.size(); ++id) index_of(id);
  }

  void shift_far_offsets() {
    std::map<const void*, std::uint64_t> offsets;  // a table may be reached twice
    for_each_far_offset(*GetModel(builder_.GetBufferPointer()), [&](std::uint64_t offset, const void* field) {
      offsets[field] = offset + builder_.GetSize() - original_size_;
    });
    for (const auto& [field, offset] : offsets) std::memcpy(const_cast<void*>(field), &offset, sizeof offset);
  }

  void require_known(const void* table, voffset_t last_field) const {
    for (const auto& [place, field] : fields_by_place(table)) {
      if (field <= last_field) continue;
      if (copying_) throw CannotCopy{};
      throw Error(ErrorKind::unsupported,
                  "the model uses a newer TFLite schema, which nndyno cannot edit without loss");
    }
  }

  template <class Thing>
  Offset<Thing> point_to(const Thing* thing) const {
    if (thing == nullptr) return {};
    if (copying_) throw CannotCopy{};
    return original_size_ - (reinterpret_cast<const std::byte*>(thing) - source_.file.bytes().data());
  }

  template <class Number>
  Offset<Vector<Number>> carry(const Vector<Number>* vector) {
    return copying_ && vector != nullptr ? builder_.CreateVector(copy_of<Number>(vector)) : point_to(vector);
  }

  Offset<flatbuffers::String> carry(const flatbuffers::String* text) {
    return copying_ && text != nullptr ? builder_.CreateString(text) : point_to(text);
  }

  Offset<Quantization> carry(const Quantization* q) {
    if (!copying_ || q == nullptr) return point_to(q);
    require_known(q, Quantization::VT_AXIS);
    return CreateQuantization(builder_, carry(q->min()), carry(q->max()), carry(q->scales()), carry(q->zero_points()),
                              q->details_kind(), point_to(q->details()), q->axis());
  }

  // A number is no wider than its alignment, nor than the gap after it, and padding does no harm.
  void copy_numbers(const Opaque* options) {
    const auto* start = reinterpret_cast<const std::uint8_t*>(options);
    const auto fields = fields_by_place(options);
    const auto table_size = flatbuffers::ReadScalar<voffset_t>(raw(options).GetVTable() + sizeof(voffset_t));
    for (auto entry = fields.begin(); entry != fields.end(); ++entry) {
      const auto [place, field] = *entry;
      const int gap = (std::next(entry) == fields.end() ? table_size : std::next(entry)->first) - place;
      const auto add = [&]<class Number>(Number) {
        const std::uint8_t* at = start + place;
        if (gap < static_cast<int>(sizeof(Number)) || std::bit_cast<std::uintptr_t>(at) % sizeof(Number) != 0)
          return false;
        if (at + sizeof(Number) > reinterpret_cast<const std::uint8_t*>(std::to_address(source_.file.bytes().end())))
          return false;
        builder_.AddElement(field, flatbuffers::ReadScalar<Number>(at));
        return true;
      };
      if (!(add(std::uint64_t{}) || add(std::uint32_t{}) || add(std::uint16_t{}) || add(std::uint8_t{})))
        throw CannotCopy{};
    }
  }

  Offset<Opaque> options_of(const Operator& op) {
    const Opaque* options = op.options();
    if (!copying_ || options == nullptr || kOptionsWithLinks.contains(op.options_kind())) return point_to(options);
    if (kOptionsWithList.contains(op.options_kind())) {
      require_known(options, kFirstField);
      const auto* list = reinterpret_cast<const ListOptions*>(options);
      if (!verifier_of(source_.file.bytes()).VerifyTable(list)) throw CannotCopy{};
      return CreateListOptions(builder_, carry(list->list())).o;
    }
    const auto start = builder_.StartTable();
    copy_numbers(options);
    return builder_.EndTable(start);
  }

  std::uint32_t buffer_of(const Tensor& tensor) {
    if (!copying_) return tensor.buffer();
    if (tensor.external_buffer() != 0) throw CannotCopy{};
    const Buffer* buffer = item_at(model_.buffers(), tensor.buffer());
    const ByteView data = buffer != nullptr ? source_.file.data_of(*buffer) : ByteView();
    if (data.empty()) return 0;
    if (builder_.GetSize() + data.size() > FLATBUFFERS_MAX_BUFFER_SIZE / 2) throw CannotCopy{};
    builder_.ForceVectorAlignment(data.size(), 1, 16);
    const auto* start = reinterpret_cast<const std::uint8_t*>(data.data());
    buffers_.push_back(CreateBuffer(builder_, builder_.CreateVector(start, data.size())));
    return buffers_.size() - 1;
  }

  // A new input takes the shape that it will be given.
  std::int32_t add_tensor(ValueId id, const std::string& name, bool is_new_input) {
    const Tensor& t = *subgraph_.tensors()->Get(id);
    if (!copying_ && !is_new_input && name == text_of(t.name())) {
      tensors_.push_back(point_to(&t));
    } else {
      require_known(&t, Tensor::VT_EXTERNAL_BUFFER);
      const Shape& shape = source_.graph.values[id].info.shape;
      const bool fixed = is_new_input && is_static(shape);
      const auto sizes =
          fixed ? builder_.CreateVector(std::vector<std::int32_t>(shape.begin(), shape.end())) : carry(t.shape());
      tensors_.push_back(CreateTensor(builder_, sizes, t.type(), buffer_of(t), builder_.CreateString(name),
                                      carry(t.quantization()), t.is_variable(), point_to(t.sparsity()),
                                      carry(fixed ? nullptr : t.shape_signature()), t.has_rank(),
                                      point_to(t.variants()), t.external_buffer()));
    }
    return static_cast<std::int32_t>(tensors_.size()) - 1;
  }

  bool is_new_input(ValueId id) const { return source_.graph.values[id].producer && inputs_.contains(id); }

  std::int32_t index_of(ValueId id) {
    if (!indices_.contains(id)) indices_[id] = add_tensor(id, source_.graph.values[id].info.name, is_new_input(id));
    return indices_[id];
  }

  std::int32_t computed_index_of(ValueId id) {
    if (!is_new_input(id)) return index_of(id);
    if (!computed_.contains(id))
      computed_[id] = add_tensor(id, source_.graph.values[id].info.name + kComputedSuffix, false);
    return computed_[id];
  }

  template <class Ids>
  Offset<Vector<std::int32_t>> indices(const Ids& ids, std::int32_t (Writer::*index)(ValueId)) {
    return builder_.CreateVector(
        mapped(ids, [&](std::int64_t id) -> std::int32_t { return id < 0 ? -1 : (this->*index)(id); }));
  }

  std::uint32_t code_of(const Operator& op) {
    if (!copying_) return op.code_index();
    const auto [entry, is_new] = code_indices_.try_emplace(op.code_index(), codes_.size());
    const OperatorCode& code = *model_.codes()->Get(op.code_index());
    require_known(&code, OperatorCode::VT_CODE);
    if (is_new) {
      codes_.push_back(
          CreateOperatorCode(builder_, code.small_code(), carry(code.custom_name()), code.version(), code.code()));
    }
    return entry->second;
  }

  Offset<Operator> operator_of(const Node& node) {
    if (node.type == "DISPATCH_OP") {  // its options hold an offset from the start of the file
      throw Error(ErrorKind::unsupported,
                  "a model that was compiled for an NPU cannot be edited; use the one it was made from");
    }
    const Operator& op = *subgraph_.operators()->Get(node.position);
    if (!copying_ && std::ranges::none_of(node.outputs, [&](ValueId id) { return is_new_input(id); }))
      return point_to(&op);
    require_known(&op, Operator::VT_DEBUG_INDEX);
    if (copying_ && op.far_options_offset() > 1) throw CannotCopy{};
    const auto inputs = indices(items(op.inputs()), &Writer::index_of);
    const auto outputs = indices(items(op.outputs()), &Writer::computed_index_of);
    const auto intermediates = op.intermediates() != nullptr ? indices(*op.intermediates(), &Writer::index_of) : 0;
    return CreateOperator(builder_, code_of(op), inputs, outputs, op.options_kind(), options_of(op),
                          carry(op.custom_options()), op.custom_options_format(), carry(op.mutates_inputs()),
                          intermediates, op.far_options_offset(), op.far_options_size(), op.more_options_kind(),
                          point_to(op.more_options()), copying_ ? -1 : op.debug_index());
  }

  Offset<Subgraph> subgraph() {
    require_known(&subgraph_, Subgraph::VT_DEBUG_INDEX);
    const auto inputs = indices(slice_.inputs, &Writer::index_of);
    const auto operators = mapped(slice_.nodes, [&](NodeId id) { return operator_of(source_.graph.nodes[id]); });
    const auto outputs = indices(cut_.outputs, &Writer::computed_index_of);
    return CreateSubgraph(builder_, builder_.CreateVector(tensors_), inputs, outputs, builder_.CreateVector(operators),
                          carry(subgraph_.name()), copying_ ? -1 : subgraph_.debug_index());
  }

  Offset<Signature> signature() {
    std::vector<Offset<Port>> inputs;
    std::vector<Offset<Port>> outputs;
    for (const ValueId id : slice_.inputs) {
      const TensorInfo& info = source_.graph.values[id].info;
      const std::string& name = info.alias.empty() || is_new_input(id) ? info.name : info.alias;
      inputs.push_back(CreatePortDirect(builder_, name.c_str(), index_of(id)));
    }
    outputs.reserve(cut_.outputs.size());
    for (const ValueId id : cut_.outputs) {
      outputs.push_back(CreatePortDirect(builder_, slice_.output_names[outputs.size()].c_str(), computed_index_of(id)));
    }
    return CreateSignatureDirect(builder_, &inputs, &outputs, text_of(source_.signature->key()).c_str(), nullptr,
                                 copying_ ? 0 : source_.subgraph);
  }

  // The originals, with one of them replaced. A copy has only that one.
  template <class Table>
  auto replacing(const Vector<Offset<Table>>* originals, const Table* old, Offset<Table> replacement) {
    std::vector<Offset<Table>> tables;
    for (const Table* table : items(originals)) {
      if (table == old || !copying_) tables.push_back(table == old ? replacement : point_to(table));
    }
    return builder_.CreateVector(tables);
  }

  Offset<Model> model() {
    require_known(&model_, Model::VT_EXTERNAL_BUFFERS);
    const auto subgraphs = replacing(model_.subgraphs(), &subgraph_, subgraph());
    const auto signatures =
        source_.signature != nullptr ? replacing(model_.signatures(), source_.signature, signature()) : 0;
    const auto description = carry(model_.description());
    if (copying_) {
      return CreateModel(builder_, model_.version(), builder_.CreateVector(codes_), subgraphs, description,
                         builder_.CreateVector(buffers_), 0, 0, signatures);
    }
    return CreateModel(builder_, model_.version(), point_to(model_.codes()), subgraphs, description,
                       point_to(model_.buffers()), point_to(model_.metadata_buffers()), point_to(model_.metadata()),
                       signatures, point_to(model_.external_groups()), point_to(model_.external_buffers()));
  }

  const Source& source_;
  const Model& model_;
  const Subgraph& subgraph_;
  const Cut& cut_;
  const Slice slice_;
  const std::set<ValueId> inputs_{slice_.inputs.begin(), slice_.inputs.end()};
  const bool copying_;

  flatbuffers::FlatBufferBuilder builder_;
  std::size_t original_size_ = 0;  // with padding
  ByteView far_;
  std::vector<Offset<Tensor>> tensors_;
  std::vector<Offset<Buffer>> buffers_;
  std::vector<Offset<OperatorCode>> codes_;
  std::map<ValueId, std::int32_t> indices_;
  std::map<ValueId, std::int32_t> computed_;
  std::map<std::uint32_t, std::uint32_t> code_indices_;
};

}  // namespace

void write_cut(const Source& source, const Cut& cut, std::ostream& out) {
  try {
    Writer(source, cut, cut.standalone).write(out);
  } catch (const CannotCopy&) {
    Writer(source, cut, false).write(out);
  }
}

}  // namespace nndyno::tflite

// SequenceProto, OptionalProto and MapProto. The first two are the same on the wire, and none says which it is.
#include "nndyno/core/composite.h"

#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <cstring>
#include <map>

#include "nndyno/core/rows.h"
#include "nndyno/core/wording.h"
#include "nndyno/formats/onnx/file.h"
#include "nndyno/formats/onnx/tensor.h"

namespace nndyno {
namespace {

// The numbers of their fields. A sequence has its elements in the field whose number is their kind's, plus 2.
enum : int { kNameField = 1, kKindField = 2, kKeysField = 3, kStringKeysField = 4, kValuesField = 5 };
enum : int { kTensorKind = 1, kSequenceKind = 3, kMapKind = 4, kOptionalKind = 5 };

std::string text_in(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Several if they are packed.
std::vector<std::int64_t> integers_in(const WireField& field) {
  const ByteView bytes = field.message.value_or(field.whole.subspan(1));
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  std::vector<std::int64_t> integers;
  for (std::uint64_t value = 0; in.ReadVarint64(&value);) integers.push_back(static_cast<std::int64_t>(value));
  return integers;
}

struct Container {
  std::string name;
  std::int64_t kind = 0;  // of a sequence's elements, or the type of a map's keys
  std::vector<WireField> rest;

  bool is_map() const { return kind == onnx::TensorProto::INT64 || kind == onnx::TensorProto::STRING; }
};

// Absent for a tensor, which has its dimensions where these have their name, and its type where they have their kind.
std::optional<Container> container_in(ByteView bytes) {
  Container container;
  bool fits = !bytes.empty();
  const bool whole = for_each_wire_field(bytes, [&](const WireField& field) {
    if (field.whole.empty()) return;
    if (field.number == kNameField && field.message) {
      container.name = text_in(*field.message);
    } else if (field.number == kKindField && field.whole.size() == 2 && !field.message) {
      container.kind = static_cast<std::int64_t>(field.whole[1]);
    } else {
      fits = fits && field.number > kKindField;
      container.rest.push_back(field);
    }
  });
  const auto belongs = [&](const WireField& field) {
    if (container.is_map()) return field.number <= kValuesField;
    // One byte is a scalar of int8, which has the number of kSequenceKind.
    return field.number == container.kind + 2 && field.message && field.message->size() > 1 &&
           for_each_wire_field(*field.message, [](const WireField&) {});
  };
  fits =
      fits && whole && container.name.find('\0') == std::string::npos && std::ranges::all_of(container.rest, belongs);
  if (container.is_map()) fits = fits && std::ranges::count(container.rest, kValuesField, &WireField::number) == 1;
  return fits && (container.is_map() || container.kind <= kOptionalKind) ? std::optional(container) : std::nullopt;
}

Tensor value_in(ByteView bytes, const Path& path, int depth);

// In the order of the keys, as ONNX Runtime keeps it.
template <class Key>
std::vector<Key> sort_entries(const std::vector<Key>& keys, std::vector<Tensor>& values, const Path& path) {
  std::map<Key, Tensor> entries;
  for (std::size_t i = 0; i < std::min(keys.size(), values.size()); ++i) entries[keys[i]] = std::move(values[i]);
  require(entries.size() == keys.size() && keys.size() == values.size(),
          path.string() + ": a map does not have one value for each key");
  std::vector<Key> sorted;
  for (auto& [key, value] : entries) {
    values[sorted.size()] = std::move(value);
    sorted.push_back(key);
  }
  return sorted;
}

Composite map_in(const Container& container, const Path& path, int depth) {
  std::vector<std::int64_t> numbers;
  std::vector<std::string> strings;
  Composite values;
  for (const WireField& field : container.rest) {
    if (field.number == kKeysField) std::ranges::copy(integers_in(field), std::back_inserter(numbers));
    if (field.number == kStringKeysField) strings.push_back(text_in(field.message.value_or(ByteView())));
    if (field.number != kValuesField) continue;
    const Tensor sequence = value_in(field.message.value_or(ByteView()), path, depth);
    require(is_composite(sequence), path.string() + ": a map's values are not a sequence");
    values = unpacked(sequence.data);
  }
  Tensor keys{{.dtype = DType::string, .shape = {std::ssize(values.parts)}}};
  if (container.kind == onnx::TensorProto::STRING) {
    keys.data = pack_strings(sort_entries(strings, values.parts, path));
  } else {
    numbers = sort_entries(numbers, values.parts, path);
    const ByteView bytes = std::as_bytes(std::span(numbers));
    keys = {{.dtype = DType::int64, .shape = keys.info.shape}, {bytes.begin(), bytes.end()}};
  }
  for (Tensor& value : values.parts) {
    require(!values.is_map && !is_composite(value) && element_count(value.info.shape) == 1,
            path.string() + ": nndyno reads only maps whose values are single numbers or strings");
    value.info.shape.clear();
  }
  return {true, {std::move(keys), as_plain(packed(values))}};
}

Tensor value_in(ByteView bytes, const Path& path, int depth) {
  require(depth < 16, path.string() + ": its sequences are more than 16 deep");
  const std::optional<Container> container = container_in(bytes);
  if (!container) {
    onnx::TensorProto tensor;
    require(tensor.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && tensor.has_data_type() &&
                !tensor.has_segment(),
            path.string() + " is not an ONNX tensor, sequence, map or optional, or it is damaged");
    return tensor_of(std::move(tensor), path);
  }
  if (container->is_map()) return packed(map_in(*container, path, depth + 1), container->name);
  Composite sequence;
  for (const WireField& field : container->rest) sequence.parts.push_back(value_in(*field.message, path, depth + 1));
  return packed(sequence, container->name);
}

void add_varint(std::string& message, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

void add_field(std::string& message, int number, std::uint64_t value) {
  add_varint(message, number << 3);
  add_varint(message, value);
}

void add_field(std::string& message, int number, const std::string& bytes) {
  add_varint(message, number << 3 | 2);
  add_varint(message, bytes.size());
  message += bytes;
}

std::string tensor_message(const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_name(tensor.info.name);
  proto.set_data_type(onnx_type(tensor.info.dtype));
  for (const std::int64_t size : tensor.info.shape) proto.add_dims(size);
  if (tensor.info.dtype == DType::string) {
    for (const std::string& text : unpack_strings(tensor.data)) proto.add_string_data(text);
  } else {
    proto.set_raw_data(text_in(tensor.data));
  }
  return proto.SerializeAsString();
}

}  // namespace

Tensor read_onnx_tensor(const Path& path) {
  const FileBytes file(path);
  require(file.bytes().size() <= INT_MAX, path.string() + " is over 2 GB, which ONNX does not allow");
  return value_in(file.bytes(), path, 0);
}

std::string onnx_value_bytes(const Tensor& value) {
  if (!is_composite(value)) return tensor_message(value);
  const auto [is_map, parts] = unpacked(value.data);
  std::string message;
  add_field(message, kNameField, value.info.name);
  if (!is_map) {
    const bool nested = !parts.empty() && is_composite(parts[0]);
    const int kind = !nested ? kTensorKind : unpacked(parts[0].data).is_map ? kMapKind : kSequenceKind;
    add_field(message, kKindField, kind);
    for (const Tensor& part : parts) add_field(message, kind + 2, onnx_value_bytes(part));
    return message;
  }
  const Tensor& keys = parts[0];
  add_field(message, kKindField, onnx_type(keys.info.dtype));
  if (keys.info.dtype == DType::string) {
    for (const std::string& key : unpack_strings(keys.data)) add_field(message, kStringKeysField, key);
  } else {
    for (std::size_t at = 0; at < keys.data.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t key = 0;
      std::memcpy(&key, &keys.data[at], sizeof key);
      add_field(message, kKeysField, key);
    }
  }
  add_field(message, kValuesField, onnx_value_bytes(packed({.parts = unstacked(parts[1])})));
  return message;
}

}  // namespace nndyno

#include "nndyno/formats/onnx/tensor.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/formats/onnx/file.h"

namespace nndyno {
namespace {

using onnx::TensorProto;

DType dtype_of(std::int32_t type) { return enum_named<DType>(onnx_type_name(type)).value_or(DType::other); }

// A typed field holds each narrow element, even a float16's bits, in a wider integer.
template <class Numbers>
Bytes low_bytes(const Numbers& numbers, std::size_t width) {
  Bytes data;
  data.reserve(numbers.size() * width);
  for (const auto& number : numbers) {
    const ByteView bytes = std::as_bytes(std::span(&number, 1)).first(width);
    data.insert(data.end(), bytes.begin(), bytes.end());
  }
  return data;
}

Bytes data_of(const TensorProto& tensor, DType dtype) {
  if (dtype == DType::string) return pack_strings({tensor.string_data().begin(), tensor.string_data().end()});
  if (tensor.has_raw_data()) {
    const ByteView raw = std::as_bytes(std::span(tensor.raw_data()));
    return {raw.begin(), raw.end()};
  }
  if (dtype == DType::float32 || dtype == DType::complex64) return low_bytes(tensor.float_data(), 4);
  if (dtype == DType::float64 || dtype == DType::complex128) return low_bytes(tensor.double_data(), 8);
  if (dtype == DType::uint32 || dtype == DType::uint64) return low_bytes(tensor.uint64_data(), element_size(dtype));
  if (dtype == DType::int64) return low_bytes(tensor.int64_data(), 8);
  return low_bytes(tensor.int32_data(), element_size(dtype));
}

}  // namespace

std::string onnx_type_name(std::int32_t type) {
  if (type == TensorProto::FLOAT) return "float32";
  if (type == TensorProto::DOUBLE) return "float64";
  if (!TensorProto::DataType_IsValid(type)) return fmt::format("type {}", type);
  return lowercase(TensorProto::DataType_Name(type));
}

std::int32_t onnx_type(DType dtype) {
  for (std::int32_t type = 0; type <= TensorProto::DataType_MAX; ++type) {
    if (dtype_of(type) == dtype) return type;
  }
  return TensorProto::UNDEFINED;
}

TensorInfo info_of(const onnx::ValueInfoProto& value) {
  const onnx::TypeProto::Tensor& type = value.type().tensor_type();
  TensorInfo info{.name = value.name(), .dtype = dtype_of(type.elem_type()), .unknown_rank = !type.has_shape()};
  for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim()) {
    info.shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : kDynamic);
    info.dim_names.push_back(dim.dim_param());
  }
  if (is_static(info.shape)) info.dim_names.clear();
  return info;
}

std::optional<ExternalData> external_data(const TensorProto& tensor) {
  if (tensor.data_location() != TensorProto::EXTERNAL) return std::nullopt;
  ExternalData data;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") data.location = entry.value();
    if (entry.key() == "offset") data.offset = parse_integer(entry.value()).value_or(0);
    if (entry.key() == "length") data.length = parse_integer(entry.value());
  }
  return data;
}

void inline_data(TensorProto& tensor, const Path& model_path) {
  const auto data = external_data(tensor);
  if (!data) return;
  const FileBytes file(model_path.parent_path() / data->location);
  const std::string_view rest = file.text().substr(std::min<std::size_t>(data->offset, file.text().size()));
  const std::size_t size =
      byte_size({.dtype = dtype_of(tensor.data_type()), .shape = {tensor.dims().begin(), tensor.dims().end()}});
  tensor.set_raw_data(std::string(rest.substr(0, data->length.value_or(size > 0 ? size : rest.size()))));
  tensor.clear_external_data();
  tensor.clear_data_location();
}

Tensor tensor_of(TensorProto tensor, const Path& source) {
  const DType dtype = dtype_of(tensor.data_type());
  try {
    if (dtype == DType::other) {
      throw bad_input("nndyno cannot hold a tensor of " + onnx_type_name(tensor.data_type()));
    }
    inline_data(tensor, source);
    Tensor result{{.name = tensor.name(), .dtype = dtype, .shape = {tensor.dims().begin(), tensor.dims().end()}},
                  data_of(tensor, dtype)};
    check_data(result.info, result.data);
    return result;
  } catch (const Error& error) {
    throw bad_input(source.string() + ": " + error.what());
  }
}

}  // namespace nndyno

#include "nndyno/runtimes/onnxruntime/values.h"

#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::ort {
namespace {

constexpr std::pair<ONNXTensorElementDataType, DType> kTypes[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DType::float32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DType::float16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, DType::bfloat16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, DType::float64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DType::int8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, DType::int16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DType::int32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DType::int64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DType::uint8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, DType::uint16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, DType::uint32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, DType::uint64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DType::bool_},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, DType::string},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64, DType::complex64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128, DType::complex128}};

TensorInfo shaped(const Api& api, const OrtTensorTypeAndShapeInfo* type, const std::string& name) {
  TensorInfo info{.name = name,
                  .dtype = dtype_in(kTypes, api.get<ONNXTensorElementDataType>(api->GetTensorElementType, type)),
                  .shape = Shape(api.get<std::size_t>(api->GetDimensionsCount, type))};
  api.check(api->GetDimensions(type, info.shape.data(), info.shape.size()));
  return info;
}

TensorInfo declared(const Api& api, const OrtTypeInfo* type, const std::string& name) {
  const auto* tensor = api.get<const OrtTensorTypeAndShapeInfo*>(api->CastTypeInfoToTensorInfo, type);
  if (api.get<ONNXType>(api->GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR) return {.name = name};
  TensorInfo info = shaped(api, tensor, name);
  // Older releases cannot tell a scalar from a tensor of unknown rank.
  info.unknown_rank = api.since(24) && !api->TensorTypeAndShape_HasShape(tensor);
  if (is_static(info.shape)) return info;
  std::vector<const char*> names(info.shape.size());
  api.check(api->GetSymbolicDimensions(tensor, names.data(), names.size()));
  for (const char* dim_name : names) info.dim_names.push_back(adapter::text_or_empty(dim_name));
  return info;
}

template <class Count, class Name, class Type>
std::vector<TensorInfo> declared_all(const Api& api, const OrtSession* session, Count count, Name name, Type type) {
  std::vector<TensorInfo> infos(api.get<std::size_t>(count, session));
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const Owned<OrtTypeInfo> owned(api.get<OrtTypeInfo*>(type, session, i), api->ReleaseTypeInfo);
    infos[i] = declared(api, owned.get(), api.take(api.get<char*>(name, session, i, api.allocator())));
  }
  return infos;
}

Bytes strings_of(const Api& api, const OrtValue* value, std::size_t count) {
  std::vector<std::string> strings(count);
  for (std::size_t i = 0; i < count; ++i) {
    strings[i].resize(api.get<std::size_t>(api->GetStringTensorElementLength, value, i));
    api.check(api->GetStringTensorElement(value, strings[i].size(), i, strings[i].data()));
  }
  return pack_strings(strings);
}

template <class Use>
void with_data(const Api& api, OrtValue* value, const std::string& name, const Use& use) {
  if (value == nullptr || api.get<int>(api->HasValue, value) == 0 || api.get<int>(api->IsTensor, value) == 0) {
    return use(TensorInfo{.name = name}, {});
  }
  const TensorInfo info = info_of(api, value, name);
  if (info.dtype == DType::string) return use(info, strings_of(api, value, element_count(info.shape)));
  use(info, {static_cast<const std::byte*>(api.get<void*>(api->GetTensorMutableData, value)), byte_size(info)});
}

}  // namespace

std::vector<TensorInfo> inputs_of(const Api& api, const OrtSession* session) {
  return declared_all(api, session, api->SessionGetInputCount, api->SessionGetInputName, api->SessionGetInputTypeInfo);
}

std::vector<TensorInfo> outputs_of(const Api& api, const OrtSession* session) {
  return declared_all(api, session, api->SessionGetOutputCount, api->SessionGetOutputName,
                      api->SessionGetOutputTypeInfo);
}

Owned<OrtValue> new_value(const Api& api, const NndynoTensor& like) {
  return new_value(api, adapter::info_of(like), api.allocator());
}

Owned<OrtValue> new_value(const Api& api, const TensorInfo& info, OrtAllocator* allocator) {
  const auto type = code_in(kTypes, info.dtype);
  return {api.get<OrtValue*>(api->CreateTensorAsOrtValue, allocator, info.shape.data(), info.shape.size(), type),
          api->ReleaseValue};
}

Owned<OrtValue> view_of(const Api& api, const NndynoTensor& tensor) {
  const auto dims = adapter::dims_of(tensor);
  return {
      api.get<OrtValue*>(api->CreateTensorWithDataAsOrtValue, api.host_memory(), const_cast<void*>(tensor.data),
                         tensor.data_size, dims.data(), dims.size(), code_in(kTypes, static_cast<DType>(tensor.dtype))),
      api->ReleaseValue};
}

Owned<OrtValue> last_rows_of(const Api& api, OrtValue* value, const OrtMemoryInfo* memory, std::int64_t rows) {
  Owned<OrtValue> view(nullptr, api->ReleaseValue);
  if (rows == 0 || api.get<int>(api->IsTensor, value) == 0) return view;
  const TensorInfo whole = info_of(api, value, "");
  if (whole.shape.empty() || element_size(whole.dtype) == 0) return view;
  const TensorInfo tail{.dtype = whole.dtype, .shape = {rows, whole.shape.back()}};
  if (byte_size(tail) >= byte_size(whole)) return view;
  auto* const end = static_cast<std::byte*>(api.get<void*>(api->GetTensorMutableData, value)) + byte_size(whole);
  view.reset(api.get<OrtValue*>(api->CreateTensorWithDataAsOrtValue, memory, end - byte_size(tail), byte_size(tail),
                                tail.shape.data(), tail.shape.size(), code_in(kTypes, tail.dtype)));
  return view;
}

TensorInfo info_of(const Api& api, const OrtValue* value, const std::string& name) {
  const Owned<OrtTensorTypeAndShapeInfo> type(api.get<OrtTensorTypeAndShapeInfo*>(api->GetTensorTypeAndShape, value),
                                              api->ReleaseTensorTypeAndShapeInfo);
  return shaped(api, type.get(), name);
}

void fill_value(const Api& api, OrtValue* value, const NndynoTensor& tensor) {
  if (tensor.dtype != NNDYNO_STRING) {
    std::ranges::copy(adapter::data_of(tensor),
                      static_cast<std::byte*>(api.get<void*>(api->GetTensorMutableData, value)));
    return;
  }
  std::size_t index = 0;
  for (const std::string& text : unpack_strings(adapter::data_of(tensor))) {
    std::ranges::copy(text, api.get<char*>(api->GetResizedStringTensorElementBuffer, value, index++, text.size()));
  }
}

void send_value(const Api& api, OrtValue* value, const std::string& name, const NndynoSink& sink) {
  with_data(api, value, name, [&](const TensorInfo& info, ByteView data) { adapter::send(sink, info, data); });
}

Tensor copy_of(const Api& api, OrtValue* value) {
  Tensor copy;
  with_data(api, value, "", [&](const TensorInfo& info, ByteView data) { copy = {info, {data.begin(), data.end()}}; });
  return copy;
}

}  // namespace nndyno::runtimes::ort

#include "nndyno/runtimes/onnxruntime/composites.h"

#include "nndyno/adapter/marshal.h"
#include "nndyno/core/composite.h"
#include "nndyno/core/wording.h"

namespace nndyno::runtimes::ort {
namespace {

Owned<OrtTypeInfo> owned_type(const Api& api, OrtTypeInfo* type) { return {type, api->ReleaseTypeInfo}; }

ONNXType kind_of(const Api& api, const OrtTypeInfo* type) {
  return api.get<ONNXType>(api->GetOnnxTypeFromTypeInfo, type);
}

// CreateValue refuses an empty sequence, so a model makes it: y = SequenceEmpty(dtype).
Owned<OrtValue> empty_sequence(const Api& api, ONNXTensorElementDataType element) {
  const auto field = [](int number, const std::string& bytes) {  // of protobuf, and shorter than 128 bytes
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  const std::string dtype(1, static_cast<char>(element));
  const std::string node =
      field(2, "y") + field(4, "SequenceEmpty") + field(5, field(1, "dtype") + "\x18" + dtype + "\xA0\x01\x02");
  const std::string output = field(1, "y") + field(2, field(4, field(1, field(1, "\x08" + dtype))));
  const std::string ir_7 = "\x08\x07";
  const std::string opset_13 = field(8, "\x10\x0D");
  const std::string model = ir_7 + opset_13 + field(7, field(1, node) + field(2, "empty") + field(12, output));

  const Owned<OrtSessionOptions> options(api.get<OrtSessionOptions*>(api->CreateSessionOptions),
                                         api->ReleaseSessionOptions);
  api.check(api->SetIntraOpNumThreads(options.get(), 1));
  const Owned<OrtSession> session(
      api.get<OrtSession*>(api->CreateSessionFromArray, api.environment(), model.data(), model.size(), options.get()),
      api->ReleaseSession);
  const char* name = "y";
  OrtValue* value = nullptr;
  api.check(api->Run(session.get(), nullptr, nullptr, nullptr, 0, &name, 1, &value));
  return {value, api->ReleaseValue};
}

Owned<OrtValue> empty_value(const Api& api, const OrtTypeInfo* type) {
  require(type != nullptr && kind_of(api, type) == ONNX_TYPE_SEQUENCE, "an empty sequence does not fit this input");
  const auto* sequence = api.get<const OrtSequenceTypeInfo*>(api->CastTypeInfoToSequenceTypeInfo, type);
  const auto element = owned_type(api, api.get<OrtTypeInfo*>(api->GetSequenceElementType, sequence));
  if (kind_of(api, element.get()) != ONNX_TYPE_TENSOR) {
    throw Error(ErrorKind::unsupported, "ONNX Runtime's C API cannot make an empty sequence of maps");
  }
  const auto* tensor = api.get<const OrtTensorTypeAndShapeInfo*>(api->CastTypeInfoToTensorInfo, element.get());
  return empty_sequence(api, api.get<ONNXTensorElementDataType>(api->GetTensorElementType, tensor));
}

Owned<OrtValue> value_of(const Api& api, const Tensor& tensor, const OrtTypeInfo* type = nullptr) {
  if (!is_composite(tensor)) {
    const adapter::TensorView view(tensor.info, tensor.data);
    Owned<OrtValue> value = new_value(api, *view.get());
    fill_value(api, value.get(), *view.get());
    return value;
  }
  const Composite composite = unpacked(tensor.data);
  if (composite.parts.empty()) return empty_value(api, type);
  std::vector<Owned<OrtValue>> owned;
  std::vector<const OrtValue*> parts;
  parts.reserve(composite.parts.size());
  for (const Tensor& part : composite.parts) parts.push_back(owned.emplace_back(value_of(api, part)).get());
  const ONNXType kind = composite.is_map ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE;
  return {api.get<OrtValue*>(api->CreateValue, parts.data(), parts.size(), kind), api->ReleaseValue};
}

Tensor tensor_of(const Api& api, OrtValue* value) {
  const auto kind = api.get<ONNXType>(api->GetValueType, value);
  if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_MAP) return copy_of(api, value);
  Composite composite{.is_map = kind == ONNX_TYPE_MAP};
  const auto count = static_cast<int>(api.get<std::size_t>(api->GetValueCount, value));
  for (int i = 0; i < count; ++i) {
    const Owned<OrtValue> part(api.get<OrtValue*>(api->GetValue, value, i, api.allocator()), api->ReleaseValue);
    if (!is_readable(composite.parts.emplace_back(tensor_of(api, part.get())))) return {};
  }
  return packed(composite);
}

}  // namespace

Owned<OrtValue> composite_input(const Api& api, const OrtSession* session, std::size_t index, ByteView data) {
  const auto type = owned_type(api, api.get<OrtTypeInfo*>(api->SessionGetInputTypeInfo, session, index));
  if (kind_of(api, type.get()) != ONNX_TYPE_OPTIONAL)
    return value_of(api, {{}, {data.begin(), data.end()}}, type.get());
  const Composite given = unpacked(data);
  require(!given.is_map && given.parts.size() <= 1, "an optional input takes one value or none");
  if (given.parts.empty()) return {nullptr, api->ReleaseValue};
  const auto* optional = api.get<const OrtOptionalTypeInfo*>(api->CastTypeInfoToOptionalTypeInfo, type.get());
  const auto contained = owned_type(api, api.get<OrtTypeInfo*>(api->GetOptionalContainedTypeInfo, optional));
  return value_of(api, given.parts[0], contained.get());
}

Tensor composite_output(const Api& api, const OrtSession* session, std::size_t index, OrtValue* value) {
  if (value == nullptr) return {};
  if (api.get<int>(api->HasValue, value) == 0) return packed({});
  Tensor held = tensor_of(api, value);
  const auto type = owned_type(api, api.get<OrtTypeInfo*>(api->SessionGetOutputTypeInfo, session, index));
  const bool optional = kind_of(api, type.get()) == ONNX_TYPE_OPTIONAL;
  return optional && is_readable(held) ? packed({.parts = {std::move(held)}}) : held;
}

}  // namespace nndyno::runtimes::ort

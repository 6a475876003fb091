#include "nndyno/runtimes/openvino/tensors.h"

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::openvino {
namespace {

constexpr std::pair<ov_element_type_e, DType> kTypes[] = {
    {BOOLEAN, DType::bool_}, {BF16, DType::bfloat16}, {F16, DType::float16}, {F32, DType::float32},
    {F64, DType::float64},   {I8, DType::int8},       {I16, DType::int16},   {I32, DType::int32},
    {I64, DType::int64},     {U8, DType::uint8},      {U16, DType::uint16},  {U32, DType::uint32},
    {U64, DType::uint64},    {STRING, DType::string}};

std::int64_t size_of(ov_dimension_t range) { return range.min == range.max ? range.min : kDynamic; }

template <class Count, class Port>
std::vector<TensorInfo> ports_of(const Api& api, const ov_model_t* model, Count count, Port port_at,
                                 const std::string& unnamed) {
  std::vector<TensorInfo> infos(api.get<std::size_t>(count, model));
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const Owned<ov_output_const_port_t> port(api.get<ov_output_const_port_t*>(port_at, model, i),
                                             api.output_const_port_free);
    auto shape = api.get<ov_partial_shape_t>(api.port_get_partial_shape, port.get());
    const Owned<ov_partial_shape_t> owned(&shape, api.partial_shape_free);
    infos[i] = {.name = api.text(api.port_get_any_name, port.get()).value_or(unnamed + std::to_string(i)),
                .dtype = dtype_in(kTypes, api.get<ov_element_type_e>(api.port_get_element_type, port.get())),
                .unknown_rank = size_of(shape.rank) < 0};
    for (std::int64_t axis = 0; axis < size_of(shape.rank); ++axis) infos[i].shape.push_back(size_of(shape.dims[axis]));
  }
  return infos;
}

ov_tensor_t* string_tensor(const Api& api, ByteView packed, ov_shape_t shape) {
  const auto strings = unpack_strings(packed);
  std::vector<const char*> pointers;
  for (const std::string& text : strings) {
    if (text.find('\0') != std::string::npos) throw Error(ErrorKind::unsupported, "OpenVINO takes no NUL in a string");
    pointers.push_back(text.c_str());
  }
  return api.get<ov_tensor_t*>(NNDYNO_NEWER_FUNCTION(api, tensor_create_from_string_array), pointers.data(),
                               pointers.size(), shape);
}

}  // namespace

std::vector<TensorInfo> inputs_of(const Api& api, const ov_model_t* model) {
  return ports_of(api, model, api.model_inputs_size, api.model_const_input_by_index, "input_");
}

std::vector<TensorInfo> outputs_of(const Api& api, const ov_model_t* model) {
  return ports_of(api, model, api.model_outputs_size, api.model_const_output_by_index, "output_");
}

std::string reshape(const Api& api, const ov_model_t* model, const std::vector<TensorInfo>& inputs) {
  const auto declared = inputs_of(api, model);
  std::vector<std::size_t> indices;
  std::vector<std::vector<ov_dimension_t>> dims(inputs.size());
  std::vector<ov_partial_shape_t> shapes;
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!declared.at(i).unknown_rank && declared[i].shape == inputs[i].shape) continue;
    for (const std::int64_t size : inputs[i].shape) dims[i].push_back({size, size});
    const auto sizes = mapped(inputs[i].shape, [](std::int64_t size) { return std::to_string(size); });
    entries.push_back(std::to_string(i) + ": [" + join(sizes) + "]");
    indices.push_back(i);
    shapes.push_back({{std::ssize(dims[i]), std::ssize(dims[i])}, dims[i].data()});
  }
  if (indices.empty()) return "";
  api.check(api.model_reshape_by_port_indexes(model, indices.data(), shapes.data(), shapes.size()));
  return "model.reshape({" + join(entries) + "})";
}

Owned<ov_tensor_t> new_tensor(const Api& api, const NndynoTensor& like) {
  const ov_shape_t shape{like.rank, const_cast<std::int64_t*>(like.dims)};
  if (like.dtype == NNDYNO_STRING) return {string_tensor(api, adapter::data_of(like), shape), api.tensor_free};
  const auto type = code_in(kTypes, static_cast<DType>(like.dtype));
  return {api.get<ov_tensor_t*>(api.tensor_create, type, shape), api.tensor_free};
}

void send_tensor(const Api& api, const ov_tensor_t* tensor, const TensorInfo& declared, const NndynoSink& sink) {
  ov_shape_t shape{};
  // It takes a scalar's lack of dimensions for a mistake.
  if (const auto status = api.tensor_get_shape(tensor, &shape); status != INVALID_C_PARAM) api.check(status);
  const TensorInfo info{.name = declared.name, .dtype = declared.dtype, .shape = {shape.dims, shape.dims + shape.rank}};
  api.shape_free(&shape);
  const void* const data = api.get<void*>(api.tensor_data, tensor);
  if (info.dtype != DType::string) {
    adapter::send(sink, info, {static_cast<const std::byte*>(data), byte_size(info)});
    return;
  }
  // The C API has no getter for strings, and hands out the C++ objects.
  const std::size_t count = element_count(info.shape);
  if (api.get<std::size_t>(api.tensor_get_byte_size, tensor) != count * sizeof(std::string)) {
    throw Error(ErrorKind::unsupported, "this build of OpenVINO keeps strings in a form that nndyno cannot read");
  }
  const auto* strings = static_cast<const std::string*>(data);
  adapter::send(sink, info, pack_strings({strings, strings + count}));
}

}  // namespace nndyno::runtimes::openvino

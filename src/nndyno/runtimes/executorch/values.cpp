#include "nndyno/runtimes/executorch/values.h"

#include <executorch/runtime/core/exec_aten/util/dim_order_util.h>

#include "nndyno/runtimes/common/complaints.h"
#include "nndyno/runtimes/common/requests.h"

namespace nndyno::runtimes::pte {
namespace {

namespace aten = executorch::aten;
using Type = aten::ScalarType;

constexpr std::pair<Type, DType> kTypes[] = {{Type::Float, DType::float32},
                                             {Type::Half, DType::float16},
                                             {Type::BFloat16, DType::bfloat16},
                                             {Type::Double, DType::float64},
                                             {Type::Char, DType::int8},
                                             {Type::Short, DType::int16},
                                             {Type::Int, DType::int32},
                                             {Type::Long, DType::int64},
                                             {Type::Byte, DType::uint8},
                                             {Type::UInt16, DType::uint16},
                                             {Type::UInt32, DType::uint32},
                                             {Type::UInt64, DType::uint64},
                                             {Type::Bool, DType::bool_},
                                             {Type::ComplexFloat, DType::complex64},
                                             {Type::ComplexDouble, DType::complex128}};

constexpr std::pair<et::Tag, DType> kScalars[] = {
    {et::Tag::Int, DType::int64}, {et::Tag::Double, DType::float64}, {et::Tag::Bool, DType::bool_}};

template <class Described>
TensorInfo info_of(const Described& tensor, const std::string& name = "") {
  return {.name = name,
          .dtype = dtype_in(kTypes, tensor.scalar_type()),
          .shape = {tensor.sizes().begin(), tensor.sizes().end()}};
}

// Calls copy(row-major offset, stored offset, size) for each element, in bytes.
template <class Copy>
void for_each_element(const TensorInfo& info, const aten::StridesType* strides, Copy copy) {
  const std::size_t size = element_size(info.dtype);
  for (std::size_t i = 0, count = element_count(info.shape); i < count; ++i) {
    std::size_t stored = 0;
    for (std::size_t axis = info.shape.size(), rest = i; axis-- > 0; rest /= info.shape[axis]) {
      stored += rest % info.shape[axis] * strides[axis];
    }
    copy(i * size, stored * size, size);
  }
}

template <class T>
T scalar_in(const NndynoTensor& tensor) {
  T value{};
  std::memcpy(&value, tensor.data, sizeof value);
  return value;
}

void set_scalar(et::Method& method, std::size_t index, const NndynoTensor& tensor) {
  if (tensor.data_size != element_size(static_cast<DType>(tensor.dtype)))
    throw bad_input("a scalar input has no shape");
  et::EValue value(scalar_in<std::uint8_t>(tensor) != 0);
  if (tensor.dtype == NNDYNO_INT64) value = scalar_in<std::int64_t>(tensor);
  if (tensor.dtype == NNDYNO_FLOAT64) value = scalar_in<double>(tensor);
  if (const et::Error code = method.set_input(value, index); code != et::Error::Ok) {
    throw Error(ErrorKind::bad_input, "input_" + std::to_string(index) + " was fixed at export: " + take_complaints(),
                static_cast<std::int64_t>(code));
  }
}

}  // namespace

TensorInfo input_info(const et::MethodMeta& meta, std::size_t index) {
  const std::string name = "input_" + std::to_string(index);
  const et::Tag tag = checked(meta.input_tag(index));
  if (tag != et::Tag::Tensor) return {.name = name, .dtype = dtype_in(kScalars, tag)};
  return info_of(checked(meta.input_tensor_meta(index)), name);
}

TensorInfo output_info(const et::MethodMeta& meta, std::size_t index) {
  const std::string name = "output_" + std::to_string(index);
  const et::Tag tag = checked(meta.output_tag(index));
  if (tag != et::Tag::Tensor) return {.name = name, .dtype = dtype_in(kScalars, tag)};
  return info_of(checked(meta.output_tensor_meta(index)), name);
}

void with_tensor(const et::EValue& value, const std::function<void(TensorInfo, ByteView)>& use) {
  if (!value.isTensor()) {
    const TensorInfo info{.dtype = dtype_in(kScalars, value.tag)};
    use(info, {reinterpret_cast<const std::byte*>(&value.payload.copyable_union), byte_size(info)});
    return;
  }
  const aten::Tensor& tensor = value.toTensor();
  const TensorInfo info = info_of(tensor);
  const auto* stored = static_cast<const std::byte*>(tensor.const_data_ptr());
  if (std::ranges::is_sorted(tensor.dim_order())) {
    use(info, {stored, byte_size(info)});
    return;
  }
  Bytes data(byte_size(info));
  for_each_element(info, tensor.strides().data(), [&](std::size_t ours, std::size_t theirs, std::size_t size) {
    std::memcpy(&data[ours], stored + theirs, size);
  });
  use(info, data);
}

void set_input(et::Method& method, std::size_t index, const NndynoTensor& tensor, Bytes& storage) {
  const et::MethodMeta meta = method.method_meta();
  if (checked(meta.input_tag(index)) != et::Tag::Tensor) {
    set_scalar(method, index, tensor);
    return;
  }
  const et::TensorInfo planned = checked(meta.input_tensor_meta(index));
  const auto dims = adapter::dims_of(tensor);
  if (!std::ranges::equal(dims, planned.sizes(), std::less_equal())) {
    throw bad_input("input_" + std::to_string(index) + " holds at most " + shape_text(info_of(planned).shape) +
                    ", not " + shape_text({dims.begin(), dims.end()}));
  }
  std::vector<aten::SizesType> sizes(dims.begin(), dims.end());
  std::vector<aten::DimOrderType> order(planned.dim_order().begin(), planned.dim_order().end());
  std::vector<aten::StridesType> strides(sizes.size());
  et::dim_order_to_stride_nocheck(sizes.data(), order.data(), sizes.size(), strides.data());

  const ByteView given = adapter::data_of(tensor);
  const bool reordered = !std::ranges::is_sorted(order);
  const bool stored = reordered || !planned.is_memory_planned();
  if (stored) {
    storage.resize(planned.nbytes() + kOverread);
    std::ranges::copy(given, storage.begin());
  }
  if (reordered) {
    for_each_element(adapter::info_of(tensor), strides.data(),
                     [&](std::size_t ours, std::size_t theirs, std::size_t size) {
                       std::memcpy(&storage[theirs], &given[ours], size);
                     });
  }
  aten::TensorImpl view(planned.scalar_type(), std::ssize(sizes), sizes.data(),
                        stored ? storage.data() : const_cast<std::byte*>(given.data()), order.data(), strides.data());
  check(method.set_input(aten::Tensor(&view), index));
}

}  // namespace nndyno::runtimes::pte

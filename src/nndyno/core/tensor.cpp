#include "nndyno/core/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "nndyno/core/composite.h"
#include "nndyno/core/error.h"
#include "nndyno/core/half.h"

namespace nndyno {
namespace {

// Calls visit with a value of the C++ type that stores one number of `dtype`.
template <class Visit>
void with_number_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::float32:
    case DType::complex64:
      return visit(float{});
    case DType::float64:
    case DType::complex128:
      return visit(double{});
    case DType::float16:
      return visit(Float16{});
    case DType::bfloat16:
      return visit(BFloat16{});
    case DType::int8:
      return visit(std::int8_t{});
    case DType::int16:
      return visit(std::int16_t{});
    case DType::int32:
      return visit(std::int32_t{});
    case DType::int64:
      return visit(std::int64_t{});
    case DType::uint8:
    case DType::bool_:
      return visit(std::uint8_t{});
    case DType::uint16:
      return visit(std::uint16_t{});
    case DType::uint32:
      return visit(std::uint32_t{});
    case DType::uint64:
      return visit(std::uint64_t{});
    case DType::string:
    case DType::other:
      break;
  }
  throw bad_input("a tensor of type " + std::string(name_of(dtype)) + " holds no numbers");
}

bool shares_a_name(const TensorInfo& a, const TensorInfo& b) {
  const auto names_b = [&](const std::string& name) { return !name.empty() && (name == b.name || name == b.alias); };
  return names_b(a.name) || names_b(a.alias);
}

}  // namespace

std::string type_text(const TensorInfo& info) {
  if (info.dtype == DType::other && info.shape.empty()) return "other";
  return std::string(name_of(info.dtype)) + " " +
         (info.unknown_rank ? "of any shape" : shape_text(info.shape, info.dim_names));
}

std::size_t byte_size(const TensorInfo& info) { return element_count(info.shape) * element_size(info.dtype); }

void check_data(const TensorInfo& info, ByteView data) {
  if (is_composite(info.dtype, data)) {
    unpacked(data);  // which checks each part
    return;
  }
  const bool strings = info.dtype == DType::string;
  const std::size_t has = strings ? unpack_strings(data).size() : data.size();
  const std::size_t needs = strings ? element_count(info.shape) : byte_size(info);
  if (has != needs) {
    throw bad_input("tensor '" + info.name + "' (" + type_text(info) + ") needs " + std::to_string(needs) +
                    (strings ? " strings" : " bytes") + " but has " + std::to_string(has));
  }
}

std::size_t number_count(const TensorInfo& info) {
  return element_count(info.shape) * (is_complex(info.dtype) ? 2 : 1);
}

void read_numbers(DType dtype, ByteView data, std::size_t first, std::span<double> out) {
  with_number_type(dtype, [&]<class Number>(Number number) {
    if ((first + out.size()) * sizeof(Number) > data.size()) throw bad_input("a tensor is shorter than its shape");
    for (std::size_t i = 0; i < out.size(); ++i) {
      std::memcpy(&number, data.data() + (first + i) * sizeof(Number), sizeof(Number));
      out[i] = static_cast<double>(number);
    }
  });
}

void read_real_values(const TensorInfo& info, ByteView data, std::size_t first, std::span<double> out) {
  read_numbers(info.dtype, data, first, out);
  if (!info.quantization || info.quantization->scales.empty() || !is_integer(info.dtype)) return;
  const auto& [scales, zero_points, axis] = *info.quantization;
  std::size_t stride = 1;
  for (auto i = static_cast<std::size_t>(axis) + 1; i < info.shape.size(); ++i) stride *= info.shape[i];
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::size_t channel = scales.size() == 1 ? 0 : (first + i) / stride % scales.size();
    const std::int64_t zero = zero_points.empty() ? 0 : zero_points[std::min(channel, zero_points.size() - 1)];
    out[i] = (out[i] - static_cast<double>(zero)) * scales[channel];
  }
}

std::vector<double> real_values(const Tensor& tensor) {
  if (is_composite(tensor)) return real_values(as_plain(tensor));
  std::vector<double> values(number_count(tensor.info));
  read_real_values(tensor.info, tensor.data, 0, values);
  return values;
}

Tensor tensor_of_numbers(TensorInfo info, std::span<const double> numbers) {
  Tensor tensor{std::move(info), {}};
  with_number_type(tensor.info.dtype, [&]<class Number>(Number number) {
    tensor.data.resize(numbers.size() * sizeof(Number));
    const Range range = integer_range(tensor.info.dtype);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      double value = numbers[i];
      if (std::is_integral_v<Number>)
        value = std::isnan(value) ? 0 : std::clamp(std::round(value), range.low, range.high);
      number = static_cast<Number>(value);
      std::memcpy(tensor.data.data() + i * sizeof(Number), &number, sizeof(Number));
    }
  });
  check_data(tensor.info, tensor.data);
  return tensor;
}

Bytes pack_strings(const std::vector<std::string>& strings) {
  Bytes data;
  for (const std::string& text : strings) {
    const auto length = static_cast<std::uint32_t>(text.size());
    for (const ByteView part : {ByteView(std::as_bytes(std::span(&length, 1))), std::as_bytes(std::span(text))}) {
      data.insert(data.end(), part.begin(), part.end());
    }
  }
  return data;
}

std::vector<std::string> unpack_strings(ByteView data) {
  std::vector<std::string> strings;
  while (!data.empty()) {
    std::uint32_t length = 0;
    if (data.size() >= sizeof length) std::memcpy(&length, data.data(), sizeof length);
    if (data.size() < sizeof length + length) throw bad_input("a string tensor is cut short");
    strings.emplace_back(reinterpret_cast<const char*>(data.data()) + sizeof length, length);
    data = data.subspan(sizeof length + length);
  }
  return strings;
}

std::optional<std::size_t> find_by_name(const TensorInfo& wanted, const std::vector<TensorInfo>& others) {
  const auto named =
      std::ranges::find_if(others, [&](const TensorInfo& other) { return shares_a_name(wanted, other); });
  return named == others.end() ? std::nullopt : std::optional<std::size_t>(named - others.begin());
}

std::optional<std::size_t> counterpart(const TensorInfo& wanted, std::size_t position, std::size_t count,
                                       const std::vector<TensorInfo>& others) {
  if (position < others.size() && shares_a_name(wanted, others[position])) return position;
  if (const auto named = find_by_name(wanted, others)) return named;
  return count == others.size() ? std::optional(position) : std::nullopt;
}

std::vector<TensorInfo> infos_of(const std::vector<Tensor>& tensors) {
  std::vector<TensorInfo> infos;
  infos.reserve(tensors.size());
  for (const Tensor& tensor : tensors) infos.push_back(tensor.info);
  return infos;
}

}  // namespace nndyno

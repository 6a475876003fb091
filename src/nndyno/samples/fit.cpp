#include "nndyno/samples/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/composite.h"
#include "nndyno/core/text.h"
#include "nndyno/samples/text/text_table.h"

namespace nndyno {
namespace {

TensorInfo with_shape(TensorInfo info, Shape shape) {
  if (info.dim_names.size() != shape.size()) info.dim_names.clear();
  info.shape = std::move(shape);
  info.unknown_rank = false;
  info.bounded = false;
  return info;
}

// A block at a time, since the whole array as doubles could be eight times its size. Absent if a value would be lost.
std::optional<Bytes> converted(const Tensor& array, DType to) {
  constexpr std::size_t kBlock = 1 << 14;
  const DType from = array.info.dtype;
  if (!(is_float(from) && is_float(to)) && !(is_integer(from) && is_integer(to))) return std::nullopt;
  const auto fits = [holds = integer_range(to)](double value) {
    return value >= holds.low && value <= holds.high && std::fabs(value) < 0x1p53;
  };
  const std::size_t count = element_count(array.info.shape);
  Bytes data;
  data.reserve(count * element_size(to));
  std::vector<double> values;
  for (std::size_t first = 0; first < count; first += kBlock) {
    values.resize(std::min(kBlock, count - first));
    read_real_values(array.info, array.data, first, values);
    if (is_integer(to) && !std::ranges::all_of(values, fits)) return std::nullopt;
    const Bytes block = tensor_of_numbers({.dtype = to, .shape = {std::ssize(values)}}, values).data;
    data.insert(data.end(), block.begin(), block.end());
  }
  return data;
}

// Any file's size may divide by an element's, so its name or the input's fixed size must show that it is raw.
void refuse_unless_raw(ByteView bytes, const TensorInfo& input, const std::string& source) {
  const std::string extension = lowercase(std::filesystem::path(source).extension().string());
  if (extension == ".bin" || extension == ".raw") return;
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const bool numbers = text.find_first_not_of("0123456789+-.eE,;[] \t\r\n") == std::string_view::npos;
  const bool takes_bytes = input.dtype == DType::uint8 && !input.quantization;
  if (extension == ".txt" && takes_bytes && !numbers) return;
  const auto is_control = [](unsigned char c) { return c < ' ' && std::isspace(c) == 0; };
  const bool is_text = (looks_like_text(source) || extension == ".json") && std::ranges::none_of(text, is_control);
  if (!is_text && !input.unknown_rank && is_static(input.shape)) return;
  throw bad_input(
      fmt::format("{}: {}, and input '{}' takes {}; save the numbers as .npy, or if its bytes are the tensor's own, {}",
                  source, is_text ? "it is text" : "nndyno does not know this kind of file", input.name,
                  type_text(input), is_text ? "name it .bin" : "name it .bin or give --shape"));
}

}  // namespace

void check_shape(const TensorInfo& input, const Shape& shape, const std::string& source) {
  const auto allows = [&](std::int64_t declared, std::int64_t size) {
    return declared < 0 || declared == size || (input.bounded && size < declared);
  };
  if (input.unknown_rank || std::ranges::equal(input.shape, shape, allows)) return;
  throw bad_input(fmt::format("{}: input '{}' takes the shape {}{}, not {}", source, input.name,
                              shape_text(input.shape, input.dim_names), input.bounded ? " at most" : "",
                              shape_text(shape)));
}

Tensor fit_array(Tensor array, const TensorInfo& input, const std::string& source) {
  if (is_composite(array) && input.dtype != DType::other) {
    throw bad_input(
        fmt::format("{}: input '{}' takes {}, not {}", source, input.name, type_text(input), value_text(array)));
  }
  if (input.dtype == DType::other && array.info.dtype != DType::other) {
    throw bad_input(
        fmt::format("{}: input '{}' is not a tensor of a type that nndyno has; give a sequence, a map or an "
                    "optional as ONNX's .pb",
                    source, input.name));
  }
  if (Shape& shape = array.info.shape;
      shape.size() + 1 == input.shape.size() && (input.shape[0] <= 1 || input.bounded)) {
    shape.insert(shape.begin(), 1);
  }
  check_shape(input, array.info.shape, source);
  TensorInfo info = with_shape(input, array.info.shape);
  if (array.info.dtype == input.dtype) return {std::move(info), std::move(array.data)};
  std::optional<Bytes> data = converted(array, input.dtype);
  if (!data) {
    throw bad_input(fmt::format("{}: input '{}' takes {}, and these {} values cannot be converted to it safely", source,
                                input.name, name_of(input.dtype), name_of(array.info.dtype)));
  }
  return {std::move(info), std::move(*data)};
}

Tensor fit_raw(ByteView bytes, TensorInfo input, const std::string& source) {
  if (element_size(input.dtype) == 0) {
    throw bad_input(fmt::format("{}: input '{}' is of type {}, which a raw file cannot hold; use .npy", source,
                                input.name, name_of(input.dtype)));
  }
  if (input.unknown_rank || std::ranges::count(input.shape, kDynamic) > 1) {
    throw bad_input(
        fmt::format("{}: it was read as raw bytes, which do not say their shape, and input '{}' is {}; add --shape, or "
                    "if it is meant as text, save it as UTF-8 with no NUL in it",
                    source, input.name, type_text(input)));
  }
  refuse_unless_raw(bytes, input, source);
  const std::string declared = type_text(input);
  const auto dynamic = std::ranges::find(input.shape, kDynamic);
  if (dynamic != input.shape.end()) {
    *dynamic = 1;
    *dynamic =
        static_cast<std::int64_t>(std::max<std::size_t>(bytes.size() / std::max<std::size_t>(byte_size(input), 1), 1));
  }
  if (bytes.size() != byte_size(input)) {
    throw bad_input(fmt::format("{} is not .npy, so it is read as raw bytes: it has {}, and input '{}' ({}) needs {}",
                                source, bytes.size(), input.name, declared, byte_size(input)));
  }
  return {with_shape(input, input.shape), {bytes.begin(), bytes.end()}};
}

std::optional<std::size_t> input_named(const std::string& name, const std::vector<TensorInfo>& declared) {
  if (name.empty() && declared.size() == 1) return 0;
  if (const auto at = find_by_name({.name = name}, declared)) return at;
  const auto position = parse_integer(name);
  return position >= 0 && position < std::ssize(declared) ? std::optional<std::size_t>(*position) : std::nullopt;
}

std::vector<std::string> names_of(const std::vector<TensorInfo>& infos) {
  std::vector<std::string> names(infos.size());
  std::ranges::transform(infos, names.begin(), &TensorInfo::name);
  return names;
}

std::vector<Tensor> in_order_of(const std::vector<TensorInfo>& declared, std::vector<Tensor> tensors) {
  const std::vector<TensorInfo> made_for = infos_of(tensors);
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const auto at = counterpart(declared[i], i, declared.size(), made_for);
    if (!at) throw bad_input(fmt::format("input '{}' is not among the inputs on the first target", declared[i].name));
    places.push_back(*at);
  }
  std::vector<Tensor> ordered;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const bool needed_again = std::ranges::count(std::span(places).subspan(i), places[i]) > 1;
    Tensor tensor = needed_again ? tensors[places[i]] : std::exchange(tensors[places[i]], {});
    tensor.info.quantization.reset();
    ordered.push_back(fit_array(std::move(tensor), declared[i], "the first target's inputs"));
  }
  return ordered;
}

}  // namespace nndyno

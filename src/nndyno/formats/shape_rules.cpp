#include "nndyno/formats/shape_rules.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"

namespace nndyno::shapes {
namespace {

constexpr std::int64_t kLargestSize = INT32_MAX;
constexpr double kMostElements = 1e15;

std::int64_t bits_of(const std::string& type) {
  if (type == "bool") return 8;
  const std::size_t first = type.find_first_of("0123456789");
  expect(first != std::string::npos && !type.starts_with("type"));
  return parse_integer(type.substr(first, type.find_first_not_of("0123456789", first) - first)).value_or(0);
}

// A tensor of that shape, each of whose elements is the one of `from` at the index that `source` gives for its own.
Known picked(const Known& from, const Shape& shape, const std::function<Shape(Shape)>& source) {
  Known result{from.type, shape};
  if (!from.values || product_of(shape) > kMostValues) return result;
  result.values.emplace();
  for (std::int64_t flat = 0; flat < product_of(shape); ++flat) {
    Shape index(shape.size());
    for (std::int64_t rest = flat, axis = std::ssize(shape); axis-- > 0; rest /= shape[axis])
      index[axis] = rest % shape[axis];
    std::int64_t place = 0;
    for (std::size_t axis = 0; const std::int64_t at : source(index)) place = place * from.dims().at(axis++) + at;
    result.values->push_back(from.values->at(place));
  }
  return result;
}

}  // namespace

const Shape& Known::dims() const {
  expect(shape.has_value());
  return *shape;
}

const std::vector<double>& Known::numbers() const {
  expect(values.has_value());
  return *values;
}

Shape Known::integers() const { return mapped(numbers(), bounded); }

std::int64_t Known::bytes() const { return (product_of(dims()) * bits_of(type) + 7) / 8; }

Known known_from(const Tensor& tensor) {
  const TensorInfo& info = tensor.info;
  Known known{info.dtype == DType::other ? "" : std::string(name_of(info.dtype))};
  if (info.unknown_rank || !is_sound(info.shape)) return known;
  known.shape = info.shape;
  if (element_size(info.dtype) > 0 && !is_complex(info.dtype) && product_of(info.shape) <= kMostValues &&
      tensor.data.size() == byte_size(info))
    read_numbers(info.dtype, tensor.data, 0, known.values.emplace(product_of(info.shape)));
  return known;
}

std::int64_t bounded(double number) {
  expect(!std::isnan(number));
  return static_cast<std::int64_t>(std::clamp<double>(number, -kLargestSize, kLargestSize));
}

bool is_sound(const Shape& shape) {
  double elements = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || size >= kLargestSize) return false;
    elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  return elements < 1e12;
}

std::int64_t product_of(std::span<const std::int64_t> sizes) {
  double product = 1;
  for (const std::int64_t size : sizes) product *= static_cast<double>(size);
  expect(std::abs(product) < kMostElements);
  return static_cast<std::int64_t>(product);
}

std::int64_t divided_up(std::int64_t size, std::int64_t by) {
  expect(by > 0);
  return size <= 0 ? 0 : (size + by - 1) / by;
}

std::size_t axis_in(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  expect(axis >= -count && axis < count);
  return axis < 0 ? axis + count : axis;
}

Shape part_of(const Shape& shape, std::size_t first, std::optional<std::size_t> last) {
  const std::size_t end = last.value_or(shape.size());
  expect(first <= end && end <= shape.size());
  return {shape.data() + first, shape.data() + end};
}

Shape chained(std::initializer_list<Shape> parts) {
  Shape whole;
  for (const Shape& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (std::size_t i = 0; i < b.size(); ++i) {
    std::int64_t& size = result[a.size() - b.size() + i];
    expect(size == b[i] || size == 1 || b[i] == 1);
    if (size == 1) size = b[i];
  }
  return result;
}

Shape multiplied(Shape a, Shape b) {
  expect(!a.empty() && !b.empty());
  const Shape rows = a.size() > 1 ? Shape{a[a.size() - 2]} : Shape();
  const Shape columns = b.size() > 1 ? Shape{b.back()} : Shape();
  expect(a.back() == b[b.size() - 1 - columns.size()]);
  a.resize(a.size() - 1 - rows.size());
  b.resize(b.size() - 1 - columns.size());
  return chained({broadcast(a, b), rows, columns});
}

Shape last_two_swapped(Shape shape) {
  if (shape.size() > 1) std::swap(shape.back(), shape[shape.size() - 2]);
  return shape;
}

Shape reduced(const Shape& shape, const Shape& axes, bool keep) {
  Shape result = shape;
  for (const std::int64_t axis : axes) result[axis_in(axis, shape.size())] = keep ? 1 : kDynamic;
  std::erase(result, kDynamic);
  return result;
}

Known reshaped(Known from, Shape wanted) {
  const std::int64_t elements = product_of(from.dims());
  if (const auto open = std::ranges::find(wanted, -1); open != wanted.end()) {
    const std::int64_t others = -product_of(wanted);
    expect(others > 0);
    *open = elements / others;
  }
  expect(product_of(wanted) == elements);
  from.shape = std::move(wanted);
  return from;
}

Known transposed(const Known& from, const Shape& order) {
  const std::size_t rank = from.dims().size();
  expect(order.size() == rank);
  const Shape shape = mapped(order, [&](std::int64_t axis) { return from.dims()[axis_in(axis, rank)]; });
  return picked(from, shape, [&](Shape index) {
    Shape source(rank);
    for (std::size_t i = 0; i < rank; ++i) source[axis_in(order[i], rank)] = index[i];
    return source;
  });
}

Known concatenated(const std::vector<Known>& parts, std::int64_t axis) {
  Known whole{parts.at(0).type, parts[0].dims(), std::vector<double>()};
  const std::size_t along = axis_in(axis, whole.shape->size());
  whole.shape->at(along) = 0;
  for (const Known& part : parts) {
    whole.shape->at(along) += part.dims().at(along);
    if (along > 0 || !part.values) whole.values.reset();
    if (whole.values) whole.values->insert(whole.values->end(), part.values->begin(), part.values->end());
  }
  return whole;
}

Known gathered(const Known& from, const Known& indices, std::int64_t axis) {
  const Shape& shape = from.dims();
  const std::size_t along = axis_in(axis, shape.size());
  Known result{from.type, chained({part_of(shape, 0, along), indices.dims(), part_of(shape, along + 1)})};
  if (shape.size() == 1 && from.values && indices.values)
    result.values = mapped(indices.integers(), [&](std::int64_t at) { return from.values->at(axis_in(at, shape[0])); });
  return result;
}

Known sliced(const Known& from, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  Shape shape = from.dims();
  const std::size_t along = axis_in(axis, shape.size());
  const std::int64_t size = shape[along];
  if (size == 0) return from;
  const std::int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<std::int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  shape[along] = divided_up(step > 0 ? end - start : start - end, std::abs(step));
  return picked(from, shape, [&](Shape index) {
    index[along] = start + index[along] * step;
    return index;
  });
}

Known expanded(const Known& from, const Shape& shape) {
  expect(is_sound(shape));
  return picked(from, broadcast(from.dims(), shape), [&](const Shape& index) {
    Shape source = part_of(index, index.size() - from.dims().size());
    for (std::size_t i = 0; i < source.size(); ++i) source[i] = std::min(source[i], from.dims()[i] - 1);
    return source;
  });
}

Known list_of(std::string type, const Shape& numbers) {
  return {std::move(type), Shape{std::ssize(numbers)}, std::vector<double>(numbers.begin(), numbers.end())};
}

Known combined(const std::vector<Known>& operands, std::string type,
               const std::function<double(const std::vector<double>&)>& function) {
  Known result{std::move(type), Shape()};
  for (const Known& operand : operands) result.shape = broadcast(*result.shape, operand.dims());
  const auto has_values = [](const Known& operand) { return operand.values.has_value(); };
  if (!function || product_of(*result.shape) > kMostValues || !std::ranges::all_of(operands, has_values)) return result;
  const auto whole = mapped(operands, [&](const Known& operand) { return expanded(operand, *result.shape).numbers(); });
  result.values.emplace();
  for (std::int64_t i = 0; i < product_of(*result.shape); ++i) {
    const double value = function(mapped(whole, [&](const std::vector<double>& numbers) { return numbers.at(i); }));
    const bool is_single = result.type == "float32" && std::abs(value) < 1e38;
    result.values->push_back(result.type == "bool"                          ? static_cast<double>(value != 0)
                             : result.type.find("int") != std::string::npos ? std::trunc(value)
                             : is_single                                    ? static_cast<float>(value)
                                                                            : value);
  }
  return result;
}

bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = 0; !word.empty() && (at = words.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

}  // namespace nndyno::shapes

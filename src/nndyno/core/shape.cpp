#include <algorithm>

#include "nndyno/core/error.h"
#include "nndyno/core/tensor.h"
#include "nndyno/core/text.h"

namespace nndyno {

bool is_static(const Shape& shape) {
  return std::ranges::none_of(shape, [](std::int64_t size) { return size < 0; });
}

std::size_t element_count(const Shape& shape) {
  constexpr std::uint64_t kMostElements = 1ULL << 40;
  if (!is_static(shape)) throw bad_input("the shape " + shape_text(shape) + " has a dimension of unknown size");
  std::uint64_t count = 1;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count) || count > kMostElements) {
      throw bad_input("the shape " + shape_text(shape) + " has more than 2^40 elements");
    }
  }
  return count;
}

std::string shape_text(const Shape& shape, const std::vector<std::string>& dim_names) {
  if (shape.empty()) return "scalar";
  std::vector<std::string> parts;
  bool named = false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const bool has_name = shape[i] < 0 && i < dim_names.size() && !dim_names[i].empty();
    parts.push_back(has_name ? dim_names[i] : shape[i] < 0 ? "?" : std::to_string(shape[i]));
    named = named || has_name;
  }
  return join(parts, named ? " x " : "x");
}

Shape parse_shape(std::string_view text) {
  std::string sizes = lowercase(trim(text));
  if (sizes.starts_with('[') && sizes.ends_with(']')) sizes = sizes.substr(1, sizes.size() - 2);
  if (sizes.empty() || sizes == "scalar") return {};
  std::ranges::replace(sizes, ',', 'x');
  Shape shape;
  for (const std::string& part : split(sizes, 'x')) {
    const auto size = parse_integer(trim(part));
    if (!size || *size < 0) throw bad_input("'" + std::string(text) + "' is not a shape; write it like 1x3x224x224");
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace nndyno

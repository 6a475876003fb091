// How shapes follow from shapes, for the formats that count their layers' work.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>

#include "nndyno/core/tensor.h"

namespace nndyno::shapes {

// Thrown wherever something is not known, or does not fit.
struct Unknown {};

inline void expect(bool holds) {
  if (!holds) throw Unknown();
}

// Absent if it throws that, or reads past the end of a list.
template <class Function>
auto if_known(const Function& function) -> std::optional<decltype(function())> {
  try {
    return function();
  } catch (const Unknown&) {
    return std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

// Shapes are computed from small tensors, so those are followed through the graph.
inline constexpr std::int64_t kMostValues = 64;

// All that is known of a tensor.
struct Known {
  std::string type;  // in our spelling; empty if unknown
  std::optional<Shape> shape;
  std::optional<std::vector<double>> values;

  const Shape& dims() const;
  const std::vector<double>& numbers() const;
  Shape integers() const;
  std::int64_t bytes() const;
};

// With the values of a small tensor that has its data.
Known known_from(const Tensor& tensor);

// Within 32 bits, so that no sum or product of two overflows.
std::int64_t bounded(double number);
bool is_sound(const Shape& shape);

std::int64_t product_of(std::span<const std::int64_t> sizes);
std::int64_t divided_up(std::int64_t size, std::int64_t by);
std::size_t axis_in(std::int64_t axis, std::size_t rank);

// The sizes from `first` up to `last`, or to the end.
Shape part_of(const Shape& shape, std::size_t first, std::optional<std::size_t> last = std::nullopt);
Shape chained(std::initializer_list<Shape> parts);

Shape broadcast(const Shape& a, const Shape& b);
Shape multiplied(Shape a, Shape b);  // as numpy.matmul
Shape last_two_swapped(Shape shape);
Shape reduced(const Shape& shape, const Shape& axes, bool keep);

// `wanted` may hold one -1.
Known reshaped(Known from, Shape wanted);
Known transposed(const Known& from, const Shape& order);
Known concatenated(const std::vector<Known>& parts, std::int64_t axis);
Known gathered(const Known& from, const Known& indices, std::int64_t axis);
Known sliced(const Known& from, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step);
Known expanded(const Known& from, const Shape& shape);
Known list_of(std::string type, const Shape& numbers);

// Element by element, with broadcasting. `function` may be empty.
Known combined(const std::vector<Known>& operands, std::string type,
               const std::function<double(const std::vector<double>&)>& function);

// Whether the word is in a list with a space between each two.
bool is_among(std::string_view word, std::string_view words);

}  // namespace nndyno::shapes

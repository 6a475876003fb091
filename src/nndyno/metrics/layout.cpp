#include "nndyno/metrics/layout.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace nndyno {
namespace {

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Moves the data of the axes from `first` up to `split` behind that of the rest.
Tensor rotated(const Tensor& tensor, std::size_t first, std::size_t split) {
  const Shape& shape = tensor.info.shape;
  const std::size_t rows = element_count({shape.begin() + first, shape.begin() + split});
  const std::size_t columns = element_count({shape.begin() + split, shape.end()});
  const std::size_t size = element_size(tensor.info.dtype);
  Tensor result{tensor.info, Bytes(tensor.data.size())};
  for (std::size_t batch = 0; batch < tensor.data.size(); batch += rows * columns * size) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        std::memcpy(&result.data[batch + (column * rows + row) * size],
                    &tensor.data[batch + (row * columns + column) * size], size);
      }
    }
  }
  return result;
}

// Where a tensor's axes are cut so that swapping the parts gives `shape`.
std::optional<std::size_t> split_that_gives(const Shape& from, const Shape& shape, std::size_t first,
                                            Channels channels) {
  if (from.size() < 2) return std::nullopt;
  std::array splits{first + 1, from.size() - 1};
  if (channels == Channels::last) std::ranges::reverse(splits);
  for (const std::size_t split : splits) {
    Shape moved = from;
    std::rotate(moved.begin() + first, moved.begin() + split, moved.end());
    if (moved == shape) return split;
  }
  return std::nullopt;
}

bool has_several_scales(const TensorInfo& info) { return info.quantization && info.quantization->scales.size() > 1; }

}  // namespace

bool same_storage(const TensorInfo& a, const TensorInfo& b) {
  if (a.dtype != b.dtype || a.quantization.has_value() != b.quantization.has_value()) return false;
  return !a.quantization || a.quantization->fields() == b.quantization->fields();
}

std::optional<Tensor> in_layout(const Tensor& tensor, const Shape& shape, Channels from, Channels to) {
  const Shape& sizes = tensor.info.shape;
  if (sizes != shape && has_several_scales(tensor.info)) {
    return in_layout(stored_like(tensor, {.dtype = DType::float32}), shape, from, to);
  }
  const std::size_t first = sizes.size() > 2 ? 1 : 0;
  const auto split = element_size(tensor.info.dtype) > 0 ? split_that_gives(sizes, shape, first, from) : std::nullopt;
  const bool fits = squeezed(sizes) == squeezed(shape);
  if (!fits && !split) return std::nullopt;
  Tensor result = split && (!fits || (from != to && sizes.size() > 3)) ? rotated(tensor, first, *split) : tensor;
  result.info.shape = shape;
  return result;
}

Tensor stored_like(Tensor tensor, const TensorInfo& like) {
  if (same_storage(tensor.info, like)) return tensor;
  TensorInfo info = tensor.info;
  info.dtype = like.dtype;
  info.quantization = like.quantization;
  std::vector<double> numbers = real_values(tensor);
  if (info.quantization && is_integer(info.dtype)) {
    // What the stored numbers 0 and 1 stand for gives each element's offset and step.
    const std::vector<double> zero = real_values(tensor_of_numbers(info, std::vector<double>(numbers.size(), 0)));
    const std::vector<double> one = real_values(tensor_of_numbers(info, std::vector<double>(numbers.size(), 1)));
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = (numbers[i] - zero[i]) / (one[i] - zero[i]);
  }
  return tensor_of_numbers(std::move(info), numbers);
}

}  // namespace nndyno

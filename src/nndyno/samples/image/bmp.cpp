#include <array>
#include <bit>

#include "nndyno/samples/image/formats.h"

namespace nndyno {
namespace {

using Masks = std::array<std::uint32_t, 3>;

// Which bits of a pixel, or of a palette's entry, hold red, green and blue.
Masks masks_of(ByteView file, std::uint32_t depth) {
  constexpr std::uint32_t kBitFields = 3;
  const std::uint32_t compression = number_at(file, 30, 4);
  if (compression == kBitFields) return {number_at(file, 54, 4), number_at(file, 58, 4), number_at(file, 62, 4)};
  if (compression != 0) throw bad_input("a compressed BMP is not supported; save it uncompressed or as PNG");
  return depth == 16 ? Masks{0x7C00, 0x03E0, 0x001F} : Masks{0xFF0000, 0xFF00, 0xFF};
}

std::uint8_t channel_of(std::uint32_t colour, std::uint32_t mask) {
  if (mask == 0) return 0;
  const int shift = std::countr_zero(mask);
  return std::uint64_t{(colour & mask) >> shift} * 255 / (mask >> shift);
}

}  // namespace

Image decode_bmp(ByteView file) {
  const std::size_t pixels = number_at(file, 10, 4);
  const std::size_t header = number_at(file, 14, 4);
  const std::size_t width = number_at(file, 18, 4);
  const std::int64_t height = static_cast<std::int32_t>(number_at(file, 22, 4));  // negative: top row first
  const std::uint32_t depth = number_at(file, 28, 2);
  if (header < 40 || depth > 32 || (depth != 24 && !std::has_single_bit(depth))) {
    throw bad_input("this kind of BMP is not supported; save it as PNG");
  }
  const Masks masks = masks_of(file, depth);
  const std::size_t stride = (width * depth + 31) / 32 * 4;
  if (stride > 0 && std::cmp_greater(std::abs(height), file.size() / stride)) throw bad_input("the file is cut short");
  Image image({static_cast<int>(width), static_cast<int>(std::abs(height))});
  const auto colour_at = [&](std::size_t row, std::size_t x) {
    const std::size_t bit = x * depth;
    if (depth > 8) return number_at(file, row + bit / 8, depth / 8);
    const std::size_t index = number_at(file, row + bit / 8, 1) >> (8 - depth - bit % 8) & ((1U << depth) - 1);
    return number_at(file, 14 + header + index * 4, 3);
  };
  for (int y = 0; y < image.size().height; ++y) {
    const std::size_t row = pixels + (height < 0 ? y : height - 1 - y) * stride;
    std::uint8_t* out = image.at(0, y);
    for (std::size_t x = 0; x < width; ++x) {
      const std::uint32_t colour = colour_at(row, x);
      for (const std::uint32_t mask : masks) *out++ = channel_of(colour, mask);
    }
  }
  return image;
}

}  // namespace nndyno

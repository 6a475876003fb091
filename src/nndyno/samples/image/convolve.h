// The two passes of a resize, in vector instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nndyno {

// Output i is the weighted sum of `width` inputs from first[i] on.
struct Taps {
  static constexpr int kFractionBits = 22;

  int width = 0;
  std::vector<int> first;
  std::vector<std::int32_t> weights;  // `width` for each output
};

// One row of RGB pixels. Reads and writes one byte past the last pixel.
void convolve_across(const Taps& taps, const std::uint8_t* row, std::uint8_t* out);

// `length` bytes from `count` rows. Reads up to Image::kSlack bytes past each.
void convolve_down(const std::int32_t* weights, int count, const std::uint8_t* rows, std::size_t stride,
                   std::size_t length, std::uint8_t* out);

}  // namespace nndyno

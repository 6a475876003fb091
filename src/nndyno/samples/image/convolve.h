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

// Two neighbouring weights, without their last 8 bits and those bits alone. So split, they fit the instruction that
// multiplies and adds pairs of 16 bits, and the sum stays exact.
struct WeightPair {
  std::int32_t high = 0;
  std::int32_t low = 0;
};

// `count` rows of RGB pixels. Reads up to Image::kSlack bytes past each, and writes one byte past each.
void convolve_across(const Taps& taps, int count, const std::uint8_t* rows, std::size_t stride, std::uint8_t* out,
                     std::size_t out_stride);

// `length` bytes from `count` rows. Reads up to Image::kSlack bytes past each.
void convolve_down(const std::int32_t* weights, int count, const std::uint8_t* rows, std::size_t stride,
                   std::size_t length, std::uint8_t* out);

}  // namespace nndyno

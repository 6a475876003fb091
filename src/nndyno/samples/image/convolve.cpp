#include "nndyno/samples/image/convolve.h"

// Highway compiles this file once for each instruction set. These would add build time and no speed.
#define HWY_DISABLED_TARGETS ((HWY_AVX2 - 1) | HWY_SSSE3 | HWY_ALL_SVE)
#define HWY_TARGET_INCLUDE "nndyno/samples/image/convolve.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nndyno::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
HWY_INLINE auto weighted_sum(Tag tag, const std::int32_t* weights, int count, const std::uint8_t* in,
                             std::size_t stride) {
  const hn::Rebind<std::uint8_t, Tag> bytes;
  auto sum = hn::Set(tag, 1 << (Taps::kFractionBits - 1));
  for (int i = 0; i < count; ++i, in += stride) {
    sum = hn::MulAdd(hn::PromoteTo(tag, hn::LoadU(bytes, in)), hn::Set(tag, weights[i]), sum);
  }
  return hn::DemoteTo(bytes, hn::ShiftRight<Taps::kFractionBits>(sum));
}

// Each 16 bytes of a vector work on one row.
#if HWY_TARGET == HWY_AVX2
constexpr std::size_t kRowsInVector = 2;
#else
constexpr std::size_t kRowsInVector = 1;
#endif
using RowBytes = hn::FixedTag<std::uint8_t, 16 * kRowsInVector>;
using RowShorts = hn::Repartition<std::int16_t, RowBytes>;
using RowSums = hn::Repartition<std::int32_t, RowBytes>;

// The red of two neighbouring pixels, their green and their blue, in 16 bits each.
HWY_INLINE auto load_pixel_pair(const std::uint8_t* in, [[maybe_unused]] std::size_t stride) {
  constexpr std::uint8_t kZero = 0x80;
  const auto order = hn::Dup128VecFromValues(RowBytes(), 0, kZero, 3, kZero, 1, kZero, 4, kZero, 2, kZero, 5, kZero,
                                             kZero, kZero, kZero, kZero);
  const hn::FixedTag<std::uint8_t, 16> row;
#if HWY_TARGET == HWY_AVX2
  const auto bytes = hn::Combine(RowBytes(), hn::LoadU(row, in + stride), hn::LoadU(row, in));
#else
  const auto bytes = hn::LoadU(row, in);
#endif
  return hn::BitCast(RowShorts(), hn::TableLookupBytesOr0(bytes, order));
}

HWY_INLINE void store_pixel(hn::Vec<RowSums> high, hn::Vec<RowSums> low, std::uint8_t* out, std::size_t stride) {
  const auto sum = hn::ShiftRight<Taps::kFractionBits>(hn::Add(hn::ShiftLeft<8>(high), low));
  std::uint8_t pixels[4 * kRowsInVector];
  const hn::Rebind<std::uint8_t, RowSums> bytes;
  hn::StoreU(hn::DemoteTo(bytes, sum), bytes, pixels);
  for (std::size_t row = 0; row < kRowsInVector; ++row) hwy::CopyBytes<4>(pixels + 4 * row, out + row * stride);
}

// Two vectors' worth of rows, which share the loading of the weights. With strides of 0, one row.
HWY_INLINE void across_rows(const Taps& taps, const WeightPair* weights, const std::uint8_t* rows, std::size_t stride,
                            std::uint8_t* out, std::size_t out_stride) {
  const RowSums tag;
  const auto add = [&](auto sum, auto pixels, std::int32_t pair) HWY_ATTR {
    return hn::Add(sum, hn::WidenMulPairwiseAdd(tag, pixels, hn::BitCast(RowShorts(), hn::Set(tag, pair))));
  };
  const int pairs = (taps.width + 1) / 2;
  for (const int first : taps.first) {
    auto upper_high = hn::Zero(tag);
    auto upper_low = hn::Set(tag, 1 << (Taps::kFractionBits - 1));
    auto lower_high = upper_high;
    auto lower_low = upper_low;
    const std::uint8_t* in = rows + first * std::size_t{3};
    for (const WeightPair* end = weights + pairs; weights != end; ++weights, in += 6) {
      const auto upper = load_pixel_pair(in, stride);
      const auto lower = load_pixel_pair(in + kRowsInVector * stride, stride);
      upper_high = add(upper_high, upper, weights->high);
      upper_low = add(upper_low, upper, weights->low);
      lower_high = add(lower_high, lower, weights->high);
      lower_low = add(lower_low, lower, weights->low);
    }
    store_pixel(upper_high, upper_low, out, out_stride);
    store_pixel(lower_high, lower_low, out + kRowsInVector * out_stride, out_stride);
    out += 3;
  }
}

void across(const Taps& taps, const WeightPair* weights, std::size_t count, const std::uint8_t* rows,
            std::size_t stride, std::uint8_t* out, std::size_t out_stride) {
  for (std::size_t y = 0; y < count;) {
    const bool several = y + 2 * kRowsInVector <= count;
    across_rows(taps, weights, rows + y * stride, several ? stride : 0, out + y * out_stride, several ? out_stride : 0);
    y += several ? 2 * kRowsInVector : 1;
  }
}

void down(const std::int32_t* weights, int count, const std::uint8_t* rows, std::size_t stride, std::size_t length,
          std::uint8_t* out) {
  const hn::CappedTag<std::int32_t, 16> tag;
  const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
  for (std::size_t i = 0; i < length; i += hn::Lanes(tag)) {
    const auto sums = weighted_sum(tag, weights, count, rows + i, stride);
    if (i + hn::Lanes(tag) <= length) {
      hn::StoreU(sums, bytes, out + i);
    } else {
      hn::StoreN(sums, bytes, out + i, length - i);
    }
  }
}

}  // namespace nndyno::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nndyno {

HWY_EXPORT(across);
HWY_EXPORT(down);

void convolve_across(const Taps& taps, int count, const std::uint8_t* rows, std::size_t stride, std::uint8_t* out,
                     std::size_t out_stride) {
  const auto both = [](std::int32_t a, std::int32_t b) { return (a & 0xFFFF) | b << 16; };
  std::vector<WeightPair> pairs;
  for (auto weights = taps.weights.begin(); weights != taps.weights.end(); weights += taps.width) {
    for (int i = 0; i < taps.width; i += 2) {
      const std::int32_t next = i + 1 < taps.width ? weights[i + 1] : 0;
      pairs.push_back({both(weights[i] >> 8, next >> 8), both(weights[i] & 0xFF, next & 0xFF)});
    }
  }
  HWY_DYNAMIC_DISPATCH(across)(taps, pairs.data(), count, rows, stride, out, out_stride);
}

void convolve_down(const std::int32_t* weights, int count, const std::uint8_t* rows, std::size_t stride,
                   std::size_t length, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(down)(weights, count, rows, stride, length, out);
}

}  // namespace nndyno
#endif

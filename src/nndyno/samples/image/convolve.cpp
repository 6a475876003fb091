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

void across(const Taps& taps, const std::uint8_t* row, std::uint8_t* out) {
  const int width = taps.width;
  const std::int32_t* weights = taps.weights.data();
  for (const int first : taps.first) {
    const auto pixel = weighted_sum(hn::FixedTag<std::int32_t, 4>(), weights, width, row + first * 3, 3);
    hn::StoreU(pixel, hn::FixedTag<std::uint8_t, 4>(), out);
    weights += width;
    out += 3;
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

void convolve_across(const Taps& taps, const std::uint8_t* row, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(across)(taps, row, out);
}

void convolve_down(const std::int32_t* weights, int count, const std::uint8_t* rows, std::size_t stride,
                   std::size_t length, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(down)(weights, count, rows, stride, length, out);
}

}  // namespace nndyno
#endif

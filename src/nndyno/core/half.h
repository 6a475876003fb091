#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace nndyno {

// C++20 has no 16-bit floats. Both round to nearest, ties to even.
struct Float16 {
  std::uint16_t bits = 0;

  Float16() = default;
  explicit Float16(double value) {
    const double size = std::fabs(value);
    if (std::isnan(value)) {
      bits = 0x7e00;
    } else if (size >= 65520) {
      bits = 0x7c00;
    } else {
      // A significand that rounds up to 2048 carries into the exponent, as it should.
      const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
      bits = static_cast<std::uint16_t>((exponent + 14) * 1024 + std::lrint(std::ldexp(size, 10 - exponent)));
    }
    if (std::signbit(value)) bits |= 0x8000;
  }

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(double value) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    bits = std::isnan(value) ? 0x7fc0 : static_cast<std::uint16_t>((wide + 0x7fff + ((wide >> 16) & 1)) >> 16);
  }

  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace nndyno

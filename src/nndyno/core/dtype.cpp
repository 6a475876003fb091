#include <cmath>

#include "nndyno/core/tensor.h"

namespace nndyno {

std::size_t element_size(DType dtype) {
  switch (dtype) {
    case DType::int8:
    case DType::uint8:
    case DType::bool_:
      return 1;
    case DType::float16:
    case DType::bfloat16:
    case DType::int16:
    case DType::uint16:
      return 2;
    case DType::float32:
    case DType::int32:
    case DType::uint32:
      return 4;
    case DType::float64:
    case DType::int64:
    case DType::uint64:
    case DType::complex64:
      return 8;
    case DType::complex128:
      return 16;
    case DType::string:
    case DType::other:
      break;
  }
  return 0;
}

bool is_float(DType dtype) { return dtype >= DType::float32 && dtype <= DType::float64; }
bool is_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::uint64; }
bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

Range integer_range(DType dtype) {
  if (dtype == DType::bool_) return {0, 1};
  const bool is_signed = dtype <= DType::int64;
  const double limit = std::ldexp(1.0, static_cast<int>(8 * element_size(dtype)) - (is_signed ? 1 : 0));
  return {is_signed ? -limit : 0, std::floor(std::nextafter(limit, 0.0))};
}

}  // namespace nndyno

#pragma once

#include "nndyno/core/internal.h"
#include "nndyno/core/tensor.h"

namespace nndyno {

// An element passes when |actual - expected| <= atol + rtol * |expected|, in real values.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
  NNDYNO_FIELDS(atol, rtol)
};

// In real values, summed in double precision. A string is off by 1 or by 0.
struct TensorError {
  std::optional<std::string> mismatch;  // why the two cannot be compared at all
  std::int64_t elements = 0;
  std::int64_t outside = 0;     // elements beyond the tolerance, those in `non_finite` included
  std::int64_t non_finite = 0;  // NaN or infinity on one side, and something else on the other
  double max_abs = 0;
  std::int64_t worst_index = 0;
  double mse = 0;
  double relative = 0;      // the error's L2 norm over the expected tensor's
  double passing_atol = 0;  // the least atol that would pass with the same rtol
  NNDYNO_FIELDS(mismatch, elements, outside, non_finite, max_abs, worst_index, mse, relative, passing_atol)

  bool passed() const { return !mismatch && outside == 0; }
};

NNDYNO_INTERNAL TensorError tensor_error(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});

NNDYNO_INTERNAL bool has_non_finite(const Tensor& tensor);

}  // namespace nndyno

#pragma once

#include <cstddef>

#include "nndyno/core/fields.h"

namespace nndyno {

// Numbered as NndynoDType in adapter/adapter.h. `other` stands for what we can name but not hold, such as a sequence.
NNDYNO_ENUM(DType, other, float32, float16, bfloat16, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
            bool_, string, complex64, complex128)

// Bytes per element; 0 for `string` and `other`.
std::size_t element_size(DType dtype);
bool is_float(DType dtype);
bool is_integer(DType dtype);
bool is_complex(DType dtype);

struct Range {
  double low = 0;
  double high = 0;
};

// The values that an integer or bool type holds, as far as a double can state them.
Range integer_range(DType dtype);

}  // namespace nndyno

#pragma once

#include "nndyno/core/records.h"

namespace nndyno {

TensorError tensor_error(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});

bool has_non_finite(const Tensor& tensor);

}  // namespace nndyno

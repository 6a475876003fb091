// An array by its slices along the first axis.
#pragma once

#include <functional>

#include "nndyno/core/tensor.h"

namespace nndyno {

struct ArrayRows {
  TensorInfo info;  // of the whole
  std::function<Tensor(std::size_t)> row;
};

ArrayRows rows_of(Tensor array);

// All the rows at once.
std::vector<Tensor> unstacked(Tensor array);

}  // namespace nndyno

#pragma once

#include "nndyno/core/tensor.h"
#include "nndyno/os/file.h"

namespace nndyno {

// Reads a file such as test_data_set_0/input_0.pb: a tensor, or else a sequence, a map or an optional as a composite
// (core/composite.h). Refuses a type that DType lacks.
Tensor read_onnx_tensor(const Path& path);

// What such a file holds.
std::string onnx_value_bytes(const Tensor& value);

}  // namespace nndyno

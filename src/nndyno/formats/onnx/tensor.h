#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/tensor.h"

namespace nndyno {

// Reads a TensorProto, such as test_data_set_0/input_0.pb. Refuses a sequence, and a type that DType lacks.
Tensor read_onnx_tensor(const Path& path);

}  // namespace nndyno

// Making the user's data fit a model's input, or saying why it does not.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// Throws unless the input can have this shape. `source` says where the shape came from.
void check_shape(const TensorInfo& input, const Shape& shape, const std::string& source);

// The array as that input, with a batch of 1 if it lacks that axis. Converts between types only where no value is lost
// but to a float's rounding.
Tensor fit_array(Tensor array, const TensorInfo& input, const std::string& source);

// Raw bytes as that input. One dynamic dimension is worked out from their number.
Tensor fit_raw(ByteView bytes, TensorInfo input, const std::string& source);

// By a name, a position from 0, or no name for the only one.
std::optional<std::size_t> input_named(const std::string& name, const std::vector<TensorInfo>& declared);

std::vector<std::string> names_of(const std::vector<TensorInfo>& infos);

// Tensors made for one runtime, in the order and with the names in which another declares the same inputs.
std::vector<Tensor> in_order_of(const std::vector<TensorInfo>& declared, std::vector<Tensor> tensors);

}  // namespace nndyno

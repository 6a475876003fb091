// ONNX's sequences, maps and optionals. One travels as a Tensor of DType::other with no shape, packed into its data.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno {

// An optional is a sequence of one part or none, as it is in ONNX's files.
struct Composite {
  bool is_map = false;
  std::vector<Tensor> parts;  // of a map: its keys in rising order, and then a value for each along the first axis
};

bool is_composite(DType dtype, ByteView data);
inline bool is_composite(const Tensor& tensor) { return is_composite(tensor.info.dtype, tensor.data); }

// False for what can only be named, such as a tensor of 4-bit integers.
inline bool is_readable(const Tensor& tensor) { return tensor.info.dtype != DType::other || is_composite(tensor); }

Tensor packed(const Composite& composite, std::string name = "");
Composite unpacked(ByteView data);

// A composite's values as one tensor under its name; any other tensor as it is. Parts of one shape are stacked along a
// new first axis, so a ZipMap's output becomes rows x classes in the order of the keys. Others are laid end to end.
Tensor as_plain(Tensor tensor);

// "a sequence of 3", "a map of 2" or "float32 1x4"
std::string value_text(const Tensor& tensor);

}  // namespace nndyno

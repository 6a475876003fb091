// An input or an output as a file: .npy, or ONNX's .pb for a sequence, a map or an optional.
#pragma once

#include "nndyno/core/composite.h"
#include "nndyno/formats/onnx/tensor.h"
#include "nndyno/samples/npy.h"

namespace nndyno {

inline Bytes value_file_bytes(const Tensor& value) {
  if (!is_composite(value)) return npy_bytes(value);
  const std::string message = onnx_value_bytes(value);
  const ByteView bytes = std::as_bytes(std::span(message));
  return {bytes.begin(), bytes.end()};
}

// Adds the extension, and returns the whole path.
inline Path write_value_file(Path stem, const Tensor& value) {
  stem += is_composite(value) ? ".pb" : ".npy";
  write_file(stem, value_file_bytes(value));
  return stem;
}

}  // namespace nndyno

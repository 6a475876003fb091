#pragma once

#include "nndyno/core/fields.h"
#include "nndyno/core/file.h"

namespace nndyno {

// `opaque` is a file or a folder that only an adapter can read.
NNDYNO_ENUM(ModelFormat, tflite, onnx, pte, openvino, ort, opaque, gguf)

struct ModelFile {
  Path path;
  ModelFormat format = ModelFormat::tflite;
  bool quantized = false;  // it computes with integer weights or activations somewhere
};

// A model names a file of weights that is not beside it, or not whole.
struct MissingWeights : Error {
  MissingWeights(const std::string& message, Path relative)
      : Error(ErrorKind::bad_input, message), name(std::move(relative)) {}

  Path name;  // from the model's folder
};

}  // namespace nndyno

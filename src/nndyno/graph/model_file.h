#pragma once

#include "nndyno/core/fields.h"
#include "nndyno/core/file.h"

namespace nndyno {

NNDYNO_ENUM(ModelFormat, tflite, onnx, pte, openvino)

struct ModelFile {
  Path path;
  ModelFormat format = ModelFormat::tflite;
  bool quantized = false;  // it computes with integer weights or activations somewhere
};

// Decides by content, and skips over the weights. Says what is wrong with a file that is not a whole model.
ModelFile identify_model(const Path& path);

}  // namespace nndyno

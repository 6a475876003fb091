#pragma once

#include <string>

#include "nndyno/core/records.h"
#include "nndyno/os/file.h"

namespace nndyno {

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

// Decides the format by content, and skips over the weights. Says what is wrong with a file that is not a whole model.
ModelSummary summarize_model(const Path& path);

}  // namespace nndyno

// What a scorer needs to know of a sample that a model has answered.
#pragma once

#include <memory>
#include <variant>

#include "nndyno/core/records.h"
#include "nndyno/samples/clip.h"
#include "nndyno/samples/image/mask.h"
#include "nndyno/samples/image/resize.h"

namespace nndyno {

// Where an image lay in a model's input.
struct ImageFrame {
  Size original;
  Size input;
  Placement placement;
  Preprocess preprocess;
  bool channels_first = false;
  bool own = false;  // the preprocessing began from the model's own files
};

struct Classes {
  std::vector<int> right;
  std::size_t count = 0;  // that the truth knows of
};

// A truth that travels with its sample: classes or next tokens, a mask, the golden output of each step, or a
// transcript.
using Truth = std::variant<Classes, Mask, std::vector<Tensor>, std::string>;

struct Sample {
  std::int32_t index = 0;
  std::optional<ImageFrame> frame;
  std::vector<double> mask;  // of what is not padding, if the model takes one
  std::shared_ptr<const Truth> truth;
  double seconds = 0;  // of its audio
  std::optional<Clip> clip;
};

}  // namespace nndyno

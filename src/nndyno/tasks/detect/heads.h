// From a detector's outputs to boxes.
#pragma once

#include "nndyno/core/boxes.h"
#include "nndyno/data/image/image.h"

namespace nndyno {

enum class Head { tflite, yolo, detr };

// Goes by the number of outputs, which is known before their shapes are.
Head head_of(std::size_t output_count);

struct HeadOutput {
  std::vector<Detection> boxes;  // in the input's pixels, with the model's class for a category
  int class_count = 0;           // 0 where the outputs do not tell
};

HeadOutput decode_head(const std::vector<Tensor>& outputs, Size input);

}  // namespace nndyno

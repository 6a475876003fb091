// From a detector's outputs to boxes.
#pragma once

#include "nndyno/core/boxes.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

inline constexpr int kCocoClasses = 80;

// How many classes the model should have, by the truth or the labels.
struct ExpectedClasses {
  int count = 0;
  bool or_cocos = true;
  bool certain = false;  // another number would be a mistake

  bool fit(std::int64_t classes) const {
    return classes > 0 && (classes == count || (or_cocos && classes == kCocoClasses));
  }
};

struct Head {
  DetectorHead kind = DetectorHead::tflite;
  bool rows_are_boxes = true;         // of a single output; or else its columns are
  std::optional<DetectorHead> rival;  // which the outputs suit as well
};

// YOLOv7's Nx7 and MMDeploy's `dets` with `labels` list their boxes as end_to_end does, in another layout.
bool lists_otherwise(const std::vector<TensorInfo>& outputs);
// Those outputs as one of 1xNx6.
Tensor as_rows_of_six(const std::vector<Tensor>& outputs);

// From the shapes that a model declares, which may be open. It is enough to choose the preprocessing.
DetectorHead likely_head(const std::vector<TensorInfo>& outputs, const ExpectedClasses& classes);

// Throws if the outputs cannot be those of `wanted`, or with none of any head.
Head choose_head(const std::vector<Tensor>& outputs, Size input, const ExpectedClasses& classes,
                 std::optional<DetectorHead> wanted);

// The cells of YOLOX's grids, finest first: each one's corner and side, in pixels. None unless there are `count`.
std::vector<Box> grid_cells(Size input, std::int64_t count);

// Whether a single output begins with offsets within those cells and the logarithms of sizes, and not with boxes.
bool gives_offsets(const Tensor& output, bool rows_are_boxes, Size input);

// Whether a single output is 1xNx6, with a whole number for a class at the end of each row.
bool lists_classes(const Tensor& output);

// "the outputs (...) are not those of" that head, or of any.
Error wrong_outputs(const std::vector<Tensor>& outputs, std::optional<DetectorHead> head, std::string_view cause = {});

struct HeadOutput {
  std::vector<Detection> boxes;  // in the input's pixels, with the model's class for a category
  int class_count = 0;           // 0 where the outputs do not tell
};

HeadOutput decode_head(const std::vector<Tensor>& outputs, const Head& head, Size input);

}  // namespace nndyno

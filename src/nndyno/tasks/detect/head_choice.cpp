// Which head a detector has. Several share their shapes, so the number of classes decides.
#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/tasks/detect/heads.h"

namespace nndyno {
namespace {

using enum DetectorHead;

std::string_view form_of(DetectorHead head) {
  constexpr std::array kForms{"boxes, classes, scores and a count",
                              "1x(4+classes)xN",
                              "1xNx(5+classes)",
                              "1xNx6, with two corners, a score and a class",
                              "1xNx(classes+1) and 1xNx4",
                              "1xNx(4+classes), or 1xNxclasses and 1xNx4",
                              "1xNx(5+classes)"};
  return kForms.at(static_cast<std::size_t>(head));
}

std::int64_t classes_of(const Head& head, const Shape& shape) {
  return shape[head.rows_are_boxes ? 2 : 1] - (head.kind == yolov5 || head.kind == yolox ? 5 : 4);
}

// RT-DETR's rows of six have a centre and a size, of which the second is mostly the smaller.
bool lists_corners(const Tensor& output) {
  if (!lists_classes(output)) return false;
  const std::vector<double> values = real_values(output);
  std::size_t inverted = 0;
  for (std::size_t row = 0; row < values.size(); row += 6) {
    const bool backwards = values[row + 2] < values[row] || values[row + 3] < values[row + 1];
    if (!backwards) continue;
    if (values[row + 4] >= 0.25) return false;
    ++inverted;
  }
  return inverted <= values.size() / 6 / 2;
}

std::optional<Head> head_of_one(const Shape& shape, bool corners, const ExpectedClasses& classes,
                                std::optional<DetectorHead> wanted) {
  if (shape.size() != 3) return std::nullopt;
  // There are nearly always more boxes than fields, so the longer axis is taken for the fields only on good grounds.
  const bool tall = shape[1] > shape[2];
  std::vector<Head> heads{{yolov8, tall}, {end_to_end}, {yolov5, tall}};
  if (wanted) heads.push_back({yolox, tall});
  if (wanted || classes.certain) heads.insert(heads.end(), {{rt_detr}, {yolov5, !tall}, {yolov8, !tall}});
  std::erase_if(heads, [&](const Head& head) {
    return head.kind != wanted.value_or(head.kind) ||
           (head.kind == end_to_end ? !corners : classes_of(head, shape) < 1);
  });
  const auto fitting = std::ranges::find_if(
      heads, [&](const Head& head) { return head.kind == end_to_end || classes.fit(classes_of(head, shape)); });
  if (heads.empty() || (fitting == heads.end() && !wanted && std::min(shape[1], shape[2]) < 5)) return std::nullopt;
  Head head = fitting == heads.end() ? heads.front() : *fitting;
  if (wanted || head.kind != yolov8 || !head.rows_are_boxes) return head;
  constexpr std::int64_t kRtDetrQueries = 300;
  if (fitting == heads.end() && shape[2] > 5) head.rival = yolov5;
  if (shape[1] == kRtDetrQueries) head.rival = rt_detr;
  if (corners) head.rival = end_to_end;
  return head;
}

// DETR has one class more than the truth, or a class for each of its ids.
DetectorHead head_of_two(const std::vector<TensorInfo>& outputs, const ExpectedClasses& classes) {
  const Shape& logits = outputs[outputs[1].shape.size() == 3 && outputs[1].shape[2] == 4 ? 0 : 1].shape;
  return logits.size() == 3 && logits[2] != classes.count + 1 && classes.fit(logits[2]) ? rt_detr : detr;
}

}  // namespace

DetectorHead likely_head(const std::vector<TensorInfo>& outputs, const ExpectedClasses& classes) {
  if (lists_otherwise(outputs)) return end_to_end;
  if (outputs.size() != 1) return outputs.size() == 2 ? head_of_two(outputs, classes) : tflite;
  const Shape& shape = outputs.front().shape;
  if (shape.size() != 3 || std::min(shape[1], shape[2]) < 0) return yolov8;
  return head_of_one(shape, shape[2] == 6, classes, std::nullopt).value_or(Head{yolov8}).kind;
}

Head choose_head(const std::vector<Tensor>& outputs, Size input, const ExpectedClasses& classes,
                 std::optional<DetectorHead> wanted) {
  std::optional<Head> head;
  if (outputs.size() == 1) {
    const Shape& shape = outputs.front().info.shape;
    if (!shape.empty() && shape[0] == 1) head = head_of_one(shape, lists_corners(outputs.front()), classes, wanted);
    if (head && !wanted && gives_offsets(outputs.front(), head->rows_are_boxes, input))
      head = head_of_one(shape, false, classes, yolox);
  } else if (outputs.size() == 2) {
    if (!wanted || wanted == detr || wanted == rt_detr)
      head = {wanted.value_or(head_of_two(infos_of(outputs), classes))};
  } else if (wanted.value_or(tflite) == tflite) {
    head = {tflite};
  }
  if (!head) throw wrong_outputs(outputs, wanted);
  return *head;
}

std::vector<Box> grid_cells(Size input, std::int64_t count) {
  std::vector<Box> cells;
  for (const int stride : {8, 16, 32, 64}) {
    const auto side = static_cast<double>(stride);
    for (int row = 0; row < input.height / stride; ++row) {
      for (int column = 0; column < input.width / stride; ++column)
        cells.push_back({column * side, row * side, side, side});
    }
    if (stride >= 32 && std::ssize(cells) == count) return cells;
  }
  return {};
}

// Boxes in pixels reach further than these, and those in shares have no size below 0 or far above 1.
bool gives_offsets(const Tensor& output, bool rows_are_boxes, Size input) {
  constexpr double kMostCells = 16;
  const Shape& shape = output.info.shape;
  const std::int64_t boxes = shape[rows_are_boxes ? 1 : 2];
  const std::int64_t fields = shape[rows_are_boxes ? 2 : 1];
  if (fields < 6 || grid_cells(input, boxes).empty()) return false;
  bool no_share = false;
  for (std::int64_t box = 0; box < boxes; ++box) {
    for (std::int64_t field = 0; field < 4; ++field) {
      double value = 0;
      read_real_values(output.info, output.data, rows_are_boxes ? box * fields + field : field * boxes + box,
                       {&value, 1});
      if (value > kMostCells) return false;
      no_share = no_share || (field >= 2 && (value < -0.05 || value > 1.5));
    }
  }
  return no_share;
}

bool lists_classes(const Tensor& output) {
  const Shape& shape = output.info.shape;
  if (shape.size() != 3 || shape[2] != 6) return false;
  const std::vector<double> values = real_values(output);
  for (std::size_t i = 5; i < values.size(); i += 6) {
    if (values[i] != std::floor(values[i]) || std::abs(values[i]) > 1e6) return false;
  }
  return true;
}

Error wrong_outputs(const std::vector<Tensor>& outputs, std::optional<DetectorHead> head, std::string_view cause) {
  const auto shapes =
      mapped(outputs, [](const Tensor& one) { return one.info.name + " " + shape_text(one.info.shape); });
  const std::string what = head ? fmt::format("the head {} ({})", name_of(*head), form_of(*head)) : "a known detector";
  return bad_input(fmt::format("the outputs ({}) are not those of {}{}{}; --head takes one of {}{}", some_of(shapes),
                               what, cause.empty() ? "" : ": ", cause, join(names_in<DetectorHead>()),
                               outputs.size() > 1 ? ", and --output-name picks one output from several" : ""));
}

}  // namespace nndyno

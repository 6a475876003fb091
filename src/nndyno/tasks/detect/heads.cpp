#include "nndyno/tasks/detect/heads.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

Error unknown_head(const std::vector<Tensor>& outputs) {
  std::vector<std::string> shapes;
  shapes.reserve(outputs.size());
  for (const Tensor& output : outputs) shapes.push_back(output.info.name + " " + shape_text(output.info.shape));
  return bad_input(fmt::format(
      "the outputs ({}) are not those of a known detector: TFLite's four, YOLOv8's 1x(4+classes)xN, or DETR's "
      "1xNx(classes+1) and 1xNx4; --output-name picks YOLOv8's from several",
      some_of(shapes)));
}

bool is_matrix(const Tensor& tensor) { return tensor.info.shape.size() == 3 && tensor.info.shape[0] == 1; }
bool is_boxes(const Tensor& tensor) { return is_matrix(tensor) && tensor.info.shape[2] == 4; }

Box centred(double x, double y, double width, double height) { return {x - width / 2, y - height / 2, width, height}; }

Box in_pixels(const Box& shares, Size input) {
  return {shares.x * input.width, shares.y * input.height, shares.width * input.width, shares.height * input.height};
}

HeadOutput decode_tflite(const std::vector<Tensor>& outputs, Size input) {
  const auto boxes = std::ranges::find_if(outputs, is_boxes);
  if (boxes == outputs.end()) throw unknown_head(outputs);
  const std::int64_t slots = boxes->info.shape[1];
  std::vector<std::vector<double>> rows;
  double count = -1;
  for (const Tensor& output : outputs) {
    if (output.info.shape == Shape{1, slots}) {
      rows.push_back(real_values(output));
    } else if (element_count(output.info.shape) == 1) {
      count = real_values(output).front();
    }
  }
  if (rows.size() != 2 || !(count >= 0)) throw unknown_head(outputs);
  for (auto& row : rows) row.resize(static_cast<std::size_t>(std::min(count, static_cast<double>(slots))));

  // Classes are whole numbers, and scores are shares. Where both could be either, the order tells: TensorFlow 1 gives
  // boxes, classes, scores, count, and TensorFlow 2 scores, boxes, count, classes.
  const auto reads_as = [](const std::vector<double>& classes, const std::vector<double>& scores) {
    return std::ranges::all_of(classes, [](double x) { return x == std::floor(x) && std::abs(x) < 1e9; }) &&
           std::ranges::none_of(scores, [](double x) { return x > 1.001; });
  };
  if (boxes != outputs.begin()) std::swap(rows[0], rows[1]);
  if (!reads_as(rows[0], rows[1])) std::swap(rows[0], rows[1]);
  if (!reads_as(rows[0], rows[1])) throw unknown_head(outputs);

  HeadOutput head;
  const std::vector<double> corners = real_values(*boxes);
  for (std::size_t i = 0; i < rows[0].size(); ++i) {
    const double* at = &corners[i * 4];  // top, left, bottom, right
    head.boxes.push_back({in_pixels({at[1], at[0], at[3] - at[1], at[2] - at[0]}, input), rows[1][i], 0,
                          static_cast<std::int32_t>(rows[0][i])});
  }
  return head;
}

// Non-maximum suppression within each class.
std::vector<Detection> suppressed(std::vector<Detection> candidates) {
  constexpr double kMostOverlap = 0.7;
  constexpr std::size_t kMostBoxes = 100;
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto hides = [&](const Detection& better) {
      return better.category == candidate.category && overlap(candidate.box, better.box) > kMostOverlap;
    };
    if (kept.size() < kMostBoxes && std::ranges::none_of(kept, hides)) kept.push_back(candidate);
  }
  return kept;
}

HeadOutput decode_yolo(const std::vector<Tensor>& outputs, Size input) {
  constexpr double kLeastScore = 0.001;
  if (!is_matrix(outputs.front())) throw unknown_head(outputs);
  const Shape& shape = outputs.front().info.shape;
  const auto [fields, anchors] = std::minmax(shape[1], shape[2]);
  if (fields < 5) throw unknown_head(outputs);
  const std::vector<double> values = real_values(outputs.front());
  const std::int64_t field_step = shape[1] <= shape[2] ? anchors : 1;
  const std::int64_t anchor_step = shape[1] <= shape[2] ? 1 : fields;

  std::vector<Detection> candidates;
  double farthest = 0;
  for (std::int64_t anchor = 0; anchor < anchors; ++anchor) {
    const auto at = [&](std::int64_t field) { return values[anchor * anchor_step + field * field_step]; };
    Detection best{centred(at(0), at(1), at(2), at(3)), kLeastScore, 0, -1};
    for (std::int32_t field = 4; field < fields; ++field) {
      if (at(field) > best.score) std::tie(best.score, best.category) = std::pair(at(field), field - 4);
    }
    if (best.score > 1.5) throw unknown_head(outputs);  // the row holds something other than scores
    if (best.category >= 0) candidates.push_back(best);
    farthest = std::max({farthest, at(0), at(1)});
  }
  if (farthest < 2) {  // TFLite exports give shares of the input, and the others pixels
    for (Detection& candidate : candidates) candidate.box = in_pixels(candidate.box, input);
  }
  return {suppressed(std::move(candidates)), static_cast<int>(fields - 4)};
}

HeadOutput decode_detr(const std::vector<Tensor>& outputs, Size input) {
  const std::size_t boxes_at = is_boxes(outputs[1]) ? 1 : 0;
  const Tensor& logits = outputs[1 - boxes_at];
  const Shape& shape = logits.info.shape;
  if (!is_matrix(logits) || shape[2] < 2 || outputs[boxes_at].info.shape != Shape{1, shape[1], 4}) {
    throw unknown_head(outputs);
  }
  const std::vector<double> boxes = real_values(outputs[boxes_at]);
  const std::vector<double> values = real_values(logits);
  HeadOutput head{.class_count = static_cast<int>(shape[2] - 1)};
  for (std::int64_t query = 0; query < shape[1]; ++query) {
    const auto row = std::span(values).subspan(query * shape[2], shape[2]);
    const auto best = std::max_element(row.begin(), row.end() - 1);  // the last class is "no object"
    double total = 0;
    for (const double logit : row) total += std::exp(logit - *best);
    const double* at = &boxes[query * 4];
    head.boxes.push_back({in_pixels(centred(at[0], at[1], at[2], at[3]), input), 1 / total, 0,
                          static_cast<std::int32_t>(best - row.begin())});
  }
  return head;
}

}  // namespace

Head head_of(std::size_t output_count) {
  return output_count == 1 ? Head::yolo : output_count == 2 ? Head::detr : Head::tflite;
}

HeadOutput decode_head(const std::vector<Tensor>& outputs, Size input) {
  const Head head = head_of(outputs.size());
  return (head == Head::yolo ? decode_yolo : head == Head::detr ? decode_detr : decode_tflite)(outputs, input);
}

}  // namespace nndyno

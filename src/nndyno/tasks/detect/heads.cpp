#include "nndyno/tasks/detect/heads.h"

#include <cmath>

namespace nndyno {
namespace {

constexpr double kLeastScore = 0.001;

bool is_matrix(const Tensor& tensor) { return tensor.info.shape.size() == 3 && tensor.info.shape[0] == 1; }
bool is_boxes(const Tensor& tensor) { return is_matrix(tensor) && tensor.info.shape[2] == 4; }

Box centred(double x, double y, double width, double height) { return {x - width / 2, y - height / 2, width, height}; }

Box in_pixels(const Box& shares, Size input) {
  return {shares.x * input.width, shares.y * input.height, shares.width * input.width, shares.height * input.height};
}

HeadOutput decode_tflite(const std::vector<Tensor>& outputs, Size input) {
  const auto boxes = std::ranges::find_if(outputs, is_boxes);
  if (boxes == outputs.end()) throw wrong_outputs(outputs, DetectorHead::tflite);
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
  if (rows.size() != 2 || !(count >= 0)) throw wrong_outputs(outputs, DetectorHead::tflite);
  for (auto& row : rows) row.resize(static_cast<std::size_t>(std::min(count, static_cast<double>(slots))));

  // Classes are whole numbers, and scores are shares. Where both could be either, the order tells: TensorFlow 1 gives
  // boxes, classes, scores, count, and TensorFlow 2 scores, boxes, count, classes.
  const auto reads_as = [](const std::vector<double>& classes, const std::vector<double>& scores) {
    return std::ranges::all_of(classes, [](double x) { return x == std::floor(x) && std::abs(x) < 1e9; }) &&
           std::ranges::none_of(scores, [](double x) { return x > 1.001; });
  };
  if (boxes != outputs.begin()) std::swap(rows[0], rows[1]);
  if (!reads_as(rows[0], rows[1])) std::swap(rows[0], rows[1]);
  if (!reads_as(rows[0], rows[1])) throw wrong_outputs(outputs, DetectorHead::tflite);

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
std::vector<Detection> suppressed(std::vector<Detection> candidates, double most_overlap) {
  constexpr std::size_t kMostBoxes = 100;
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto hides = [&](const Detection& better) {
      return better.category == candidate.category && overlap(candidate.box, better.box) > most_overlap;
    };
    if (kept.size() < kMostBoxes && std::ranges::none_of(kept, hides)) kept.push_back(candidate);
  }
  return kept;
}

// The boxes of a single output, before it is known in which unit they are.
struct Candidates : HeadOutput {
  double farthest = 0;
  double highest_score = 0;
  double least_size = 0;
};

// A centre and a size, then YOLOv5's objectness, then a score for each class. With `cells`, each box is told from its
// cell.
Candidates best_classes(const Tensor& output, const Head& head, std::span<const Box> cells) {
  const Shape& shape = output.info.shape;
  const std::int64_t fields = shape[head.rows_are_boxes ? 2 : 1];
  const std::int64_t anchors = shape[head.rows_are_boxes ? 1 : 2];
  const std::int64_t field_step = head.rows_are_boxes ? 1 : anchors;
  const std::int64_t anchor_step = head.rows_are_boxes ? fields : 1;
  const std::int32_t first = head.kind == DetectorHead::yolov5 || head.kind == DetectorHead::yolox ? 5 : 4;
  const std::vector<double> values = real_values(output);
  Candidates found{{.class_count = static_cast<int>(fields - first)}};
  for (std::int64_t anchor = 0; anchor < anchors; ++anchor) {
    const auto at = [&](std::int64_t field) { return values[anchor * anchor_step + field * field_step]; };
    const double objectness = first == 5 ? at(4) : 1;
    Detection best{centred(at(0), at(1), at(2), at(3)), kLeastScore, 0, -1};
    if (!cells.empty()) {
      const Box& cell = cells[anchor];
      best.box = centred(cell.x + at(0) * cell.width, cell.y + at(1) * cell.height, std::exp(at(2)) * cell.width,
                         std::exp(at(3)) * cell.height);
    }
    for (std::int32_t field = first; field < fields; ++field) {
      const double score = objectness * at(field);
      if (score > best.score) std::tie(best.score, best.category) = std::pair(score, field - first);
    }
    if (best.category >= 0) found.boxes.push_back(best);
    found.highest_score = std::max(found.highest_score, best.score);
    found.farthest = std::max({found.farthest, at(0), at(1)});
    found.least_size = std::min({found.least_size, best.box.width, best.box.height});
  }
  return found;
}

// Rows of a box, a score and a class. The box is two corners, or RT-DETR's centre and size.
Candidates listed_boxes(const Tensor& output, bool corners) {
  const std::vector<double> values = real_values(output);
  Candidates found;
  for (std::size_t row = 0; row < values.size(); row += 6) {
    const double* at = &values[row];
    const Box box = corners ? Box{at[0], at[1], at[2] - at[0], at[3] - at[1]} : centred(at[0], at[1], at[2], at[3]);
    if (at[4] > kLeastScore && at[5] >= 0 && box.width >= 0 && box.height >= 0) {
      found.boxes.push_back({box, at[4], 0, static_cast<std::int32_t>(at[5])});
    }
    found.highest_score = std::max(found.highest_score, at[4]);
    found.farthest = std::max({found.farthest, box.x + box.width / 2, box.y + box.height / 2});
  }
  return found;
}

HeadOutput decode_single(const std::vector<Tensor>& outputs, const Head& head, Size input) {
  using enum DetectorHead;
  const Tensor& output = outputs.front();
  const bool listed = head.kind == end_to_end || (head.kind == rt_detr && lists_classes(output));
  const bool offsets = head.kind == yolox && gives_offsets(output, head.rows_are_boxes, input);
  const auto cells = offsets ? grid_cells(input, output.info.shape[head.rows_are_boxes ? 1 : 2]) : std::vector<Box>();
  Candidates found = listed ? listed_boxes(output, head.kind == end_to_end) : best_classes(output, head, cells);
  if (found.least_size < -0.05 * std::max(found.farthest, 1.0))
    throw wrong_outputs(outputs, head.kind, "it would have sizes below 0, as if its boxes were not decoded yet");
  if (found.highest_score > 1.5) throw wrong_outputs(outputs, head.kind, "it would have scores above 1");
  if (!offsets && found.farthest < 2) {  // RT-DETR and TFLite exports give shares of the input, and the others pixels
    for (Detection& each : found.boxes) each.box = in_pixels(each.box, input);
  } else if (head.kind == rt_detr) {
    throw wrong_outputs(outputs, head.kind, "its boxes are not in shares of the image");
  }
  if (head.kind == end_to_end || head.kind == rt_detr) return {std::move(found.boxes), found.class_count};
  const double most_overlap = head.kind == yolov5 ? 0.6 : head.kind == yolox ? 0.65 : 0.7;
  return {suppressed(std::move(found.boxes), most_overlap), found.class_count};
}

// Each query's best class, by softmax. The last class is "no object".
std::vector<Detection> best_of_each_query(std::span<const double> logits, std::span<const Box> boxes) {
  std::vector<Detection> found;
  for (std::size_t query = 0; query < boxes.size(); ++query) {
    const std::size_t classes = logits.size() / boxes.size();
    const auto row = logits.subspan(query * classes, classes);
    const auto best = std::max_element(row.begin(), row.end() - 1);
    double total = 0;
    for (const double logit : row) total += std::exp(logit - *best);
    found.push_back({boxes[query], 1 / total, 0, static_cast<std::int32_t>(best - row.begin())});
  }
  return found;
}

// The best pairs of query and class, by sigmoid: as many as there are queries.
std::vector<Detection> best_pairs(std::span<const double> logits, std::span<const Box> boxes) {
  std::vector<Detection> found;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const std::size_t classes = logits.size() / boxes.size();
    const double score = 1 / (1 + std::exp(-logits[i]));
    if (score > kLeastScore) found.push_back({boxes[i / classes], score, 0, static_cast<std::int32_t>(i % classes)});
  }
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  found.resize(std::min(found.size(), boxes.size()));
  return found;
}

HeadOutput decode_queries(const std::vector<Tensor>& outputs, DetectorHead kind, Size input) {
  // With four classes the shapes are alike, and then the names tell, or else the order.
  const bool named_last = is_boxes(outputs[0]) && outputs[1].info.name == "logits";
  const std::size_t boxes_at = is_boxes(outputs[1]) && !named_last ? 1 : 0;
  const Tensor& logits = outputs[1 - boxes_at];
  const Shape& shape = logits.info.shape;
  const int unused = kind == DetectorHead::detr ? 1 : 0;
  if (!is_matrix(logits) || shape[2] <= unused || outputs[boxes_at].info.shape != Shape{1, shape[1], 4}) {
    throw wrong_outputs(outputs, kind);
  }
  const std::vector<double> at = real_values(outputs[boxes_at]);
  std::vector<Box> boxes;
  for (std::size_t i = 0; i < at.size(); i += 4) {
    boxes.push_back(in_pixels(centred(at[i], at[i + 1], at[i + 2], at[i + 3]), input));
  }
  return {(kind == DetectorHead::detr ? best_of_each_query : best_pairs)(real_values(logits), boxes),
          static_cast<int>(shape[2] - unused)};
}

}  // namespace

bool lists_otherwise(const std::vector<TensorInfo>& outputs) {
  if (outputs.size() == 1) return outputs[0].shape.size() == 2 && outputs[0].shape[1] == 7;
  const auto are = [](const TensorInfo& dets, const TensorInfo& labels) {
    return dets.shape.size() == 3 && (dets.shape[2] == 5 || dets.name == "dets") && labels.shape.size() == 2;
  };
  return outputs.size() == 2 && (are(outputs[0], outputs[1]) || are(outputs[1], outputs[0]));
}

Tensor as_rows_of_six(const std::vector<Tensor>& outputs) {
  const bool labels_first = outputs.size() == 2 && outputs[0].info.shape.size() == 2;
  const Tensor& boxes = outputs[labels_first ? 1 : 0];
  const std::vector<double> values = real_values(boxes);
  std::vector<double> rows;
  if (outputs.size() == 1) {  // the image's place in its batch, two corners, a class and a score
    for (std::size_t row = 0; row < values.size(); row += 7) {
      const double* at = &values[row];
      if (at[0] > 0 || at[5] != std::floor(at[5]))
        throw wrong_outputs(outputs, std::nullopt, "its rows are not YOLOv7's");
      rows.insert(rows.end(), {at[1], at[2], at[3], at[4], at[6], at[5]});
    }
  } else {
    const std::vector<double> labels = real_values(outputs[labels_first ? 0 : 1]);
    if (values.size() != labels.size() * 5) throw wrong_outputs(outputs, std::nullopt);
    for (std::size_t row = 0; row < labels.size(); ++row) {
      const double* at = &values[row * 5];
      rows.insert(rows.end(), {at[0], at[1], at[2], at[3], at[4], labels[row]});
    }
  }
  return tensor_of_numbers({.name = boxes.info.name, .dtype = DType::float64, .shape = {1, std::ssize(rows) / 6, 6}},
                           rows);
}

HeadOutput decode_head(const std::vector<Tensor>& outputs, const Head& head, Size input) {
  if (head.kind == DetectorHead::tflite) return decode_tflite(outputs, input);
  return outputs.size() == 1 ? decode_single(outputs, head, input) : decode_queries(outputs, head.kind, input);
}

}  // namespace nndyno

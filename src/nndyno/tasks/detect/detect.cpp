#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/samples/coco.h"
#include "nndyno/samples/labels.h"
#include "nndyno/tasks/detect/heads.h"
#include "nndyno/tasks/detect/scores.h"
#include "nndyno/tasks/image/image_task.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr double kConfident = 0.5;
constexpr int kCocoClasses = 80;

// COCO's 80 classes have the ids from 1 to 90, with gaps.
std::int32_t coco_id(std::int32_t index) {
  std::int32_t id = index + 1;
  for (const int unused : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) id += id >= unused ? 1 : 0;
  return id;
}

// Cut off at the image's edges.
Box in_image(const Box& box, const ImageFrame& frame) {
  const auto along = [](const AxisPlacement& axis, double at, int length) {
    return std::clamp<double>(axis.origin_of(at), 0, length);
  };
  const auto x = [&](double at) { return along(frame.placement.x, at, frame.original.width); };
  const auto y = [&](double at) { return along(frame.placement.y, at, frame.original.height); };
  return {x(box.x), y(box.y), x(box.x + box.width) - x(box.x), y(box.y + box.height) - y(box.y)};
}

const std::vector<Detection>& boxes_in(const Prediction& prediction) { return prediction.as<std::vector<Detection>>(); }

// Whether `b` has each of the confident boxes of `a`, if with less confidence.
bool covers(const Prediction& b, const Prediction& a) {
  return std::ranges::all_of(boxes_in(a), [&](const Detection& ours) {
    return ours.score < kConfident ||
           std::ranges::any_of(
               boxes_in(b),
               [&](const Detection& theirs) {
                 return theirs.category == ours.category && theirs.score >= kConfident / 2 &&
                        (overlap(ours.box, theirs.box) >= 0.5 || ours.box.area() + theirs.box.area() <= 0);
               });
  });
}

std::vector<Detection> boxes_of(Predictions predictions) {
  std::vector<Detection> boxes;
  for (const Prediction& each : predictions) boxes.insert(boxes.end(), boxes_in(each).begin(), boxes_in(each).end());
  return boxes;
}

class Detecting : public ImageTask {
 public:
  explicit Detecting(const EvalOptions& options) : ImageTask(options, 640), label_offset_(options.label_offset) {
    if (options.labels) labels_ = read_labels(*options.labels);
    if (options.truth) {
      truth_ = read_coco_truth(*options.truth);
      find_images(options);
      left_out_.add_strays(truth_);
      match_labels(options);
      return;
    }
    if (options.labels) throw bad_input("--labels finds a detector's categories in the truth, so it needs --truth");
    ImageFolder folder = list_images(options.images);
    drop_aliases(folder, options.images);
    left_out_.add_unread(folder);
    warn_of_others(warnings_, folder);
    samples_ = std::move(folder.images);
    for (std::int32_t i = 0; i < std::ssize(samples_); ++i) {
      truth_.images.push_back({parse_integer(Path(samples_[i]).stem().string()).value_or(i), samples_[i]});
      places_.push_back(i);
    }
  }

  bool has_truth() const override { return !truth_.categories.empty(); }

  Preprocess usual_preprocess(const TensorInfo& /*input*/, const std::vector<TensorInfo>& outputs) const override {
    if (follows_ovic()) return preprocess_preset("stretch");
    const Head head = head_of(outputs.size());
    if (head != Head::detr) return preprocess_preset(head == Head::yolo ? "letterbox" : "stretch");
    Preprocess preprocess = preprocess_preset("torchvision");
    preprocess.framing = Framing::stretch;
    preprocess.crop = 1;
    return preprocess;
  }

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int shift) const override {
    const auto& frame = std::any_cast<const ImageFrame&>(sample.detail);
    const Head head = head_of(outputs.size());
    const auto [boxes, class_count] = decode_head(outputs, frame.input);
    Prediction prediction{.sample = sample.index, .label_offset = label_offset_};
    auto& kept = prediction.answer.emplace<std::vector<Detection>>();
    if (!label_offset_ && !ids_by_label_.empty()) prediction.label_offset = 0;
    if (!prediction.label_offset && head != Head::yolo) prediction.label_offset = head == Head::tflite ? 1 : 0;
    if (prediction.label_offset) *prediction.label_offset += shift;
    for (const Detection& found : boxes) {
      const Box box = in_image(found.box, frame);
      const auto id = category_of(found.category, prediction, class_count);
      if (id && std::isfinite(box.area() + found.score)) {
        kept.push_back({box, found.score, places_[sample.index], *id});
      }
    }
    return prediction;
  }

  bool agree(const Prediction& a, const Prediction& b) const override { return covers(a, b) && covers(b, a); }

  std::string text_of(const Prediction& prediction) const override {
    std::map<std::int32_t, int> counts;
    for (const Detection& found : boxes_in(prediction)) {
      if (found.score >= kConfident) ++counts[found.category];
    }
    std::vector<std::string> parts;
    for (const auto& [id, count] : counts) {
      const auto known = std::ranges::find(truth_.categories, id, &BoxTruth::Entry::id);
      parts.push_back(fmt::format(
          "{} x{}", known == truth_.categories.end() ? fmt::format("category {}", id) : known->name, count));
    }
    return parts.empty() ? "nothing" : join(parts);
  }

  void write(Predictions predictions, const Path& file) const override {
    write_coco_results(file, boxes_of(predictions), truth_);
  }

  std::optional<std::string> output_problem(const std::vector<TensorInfo>& outputs) const override {
    return follows_ovic() ? ovic_detector_problem(outputs) : std::nullopt;
  }

  Metrics metrics(Predictions predictions) const override {
    const BoxEvaluation scores = score_boxes(truth_, boxes_of(predictions), counted(predictions));
    Metrics figures;
    for (std::size_t i = 0; i < kBoxFigures.size(); ++i) figures[kBoxFigures[i]] = scores.overall.figures[i];
    return figures;
  }

  double figure(Predictions predictions) const {
    return score_boxes(truth_, boxes_of(predictions), counted(predictions)).overall.figures[0];
  }

  void describe(Predictions predictions, Result& result) const override {
    record_box_scores(score_boxes(truth_, boxes_of(predictions), counted(predictions)), truth_, result);
    const double value = result.metrics->at("AP");
    const auto& without = result.evaluation->jackknife = without_each_group(predictions);
    if (const auto bounds = jackknife_interval(value, *without, 0.95)) {
      result.evaluation->intervals["AP"] = {std::max(bounds->low, 0.0), std::min(bounds->high, 1.0)};
    }
    constexpr double kChance = 0.02;
    if (figure(predictions.first(result.evaluation->reached)) < kChance) {
      result.warnings.push_back({"chance_level",
                                 "AP is near that of guessing; the model's classes may not be the truth's ids (see "
                                 "--labels and --label-offset), or the input may be wrong: try --check-preprocess"});
    }
  }

  AccuracyComparison compare(Predictions baseline, Predictions other, double level) const override {
    const double difference = figure(other) - figure(baseline);
    std::vector<double> without = without_each_group(other);
    std::ranges::transform(without, without_each_group(baseline), without.begin(), std::minus());
    AccuracyComparison comparison{.difference = difference, .verdict = AccuracyVerdict::inconclusive};
    if (const auto bounds = jackknife_interval(difference, without, 0.95))
      comparison.interval = {bounds->low, bounds->high};
    if (const auto bounds = jackknife_interval(difference, without, 1 - level)) {
      if (bounds->low > 0) comparison.verdict = AccuracyVerdict::better;
      if (bounds->high < 0) comparison.verdict = AccuracyVerdict::worse;
    }
    return comparison;
  }

 private:
  void find_images(const EvalOptions& options) {
    std::vector<std::string> missing;
    std::set<Path> known;
    for (std::int32_t i = 0; i < std::ssize(truth_.images); ++i) {
      std::error_code absent;
      const Path file = std::filesystem::canonical(Path(options.images) / truth_.images[i].name, absent);
      if (!std::filesystem::is_regular_file(file, absent)) {
        missing.push_back(truth_.images[i].name);
        continue;
      }
      known.insert(file);
      samples_.push_back(truth_.images[i].name);
      places_.push_back(i);
    }
    if (samples_.empty()) {
      throw bad_input(fmt::format("{} holds none of the images of {}, such as '{}'", options.images, *options.truth,
                                  truth_.images.front().name));
    }
    left_out_.add("missing_images", "images of the truth that the folder lacks", missing);
    ImageFolder folder = list_images(options.images);
    std::erase_if(folder.images, [&](const std::string& name) {
      std::error_code absent;
      return known.contains(std::filesystem::canonical(Path(options.images) / name, absent));
    });
    left_out_.add("unlabelled_images", "images that the truth lacks", folder.images);
    left_out_.add_unread(folder);
    warn_of_others(warnings_, folder);
  }

  void match_labels(const EvalOptions& options) {
    for (const auto& [id, name] : truth_.categories) {
      for (const int line : labels_.classes_named(name)) ids_by_label_[line] = static_cast<std::int32_t>(id);
    }
    if (options.labels && ids_by_label_.empty()) {
      throw bad_input(fmt::format("{} names none of the categories of {}", *options.labels, *options.truth));
    }
  }

  std::optional<std::int32_t> category_of(std::int32_t index, const Prediction& prediction, int class_count) const {
    if (prediction.label_offset) {
      index += *prediction.label_offset;
      if (ids_by_label_.empty()) return index;
      return ids_by_label_.contains(index) ? std::optional(ids_by_label_.at(index)) : std::nullopt;
    }
    if (class_count == std::ssize(truth_.categories)) return truth_.categories[index].id;
    if (class_count == kCocoClasses) return coco_id(index);
    if (!has_truth()) return index;
    throw bad_input(fmt::format("the model has {} classes and the truth {}; name the model's with --labels",
                                class_count, truth_.categories.size()));
  }

  std::vector<bool> counted(Predictions predictions) const {
    std::vector<bool> counted(truth_.images.size());
    for (const Prediction& each : predictions) counted[places_[each.sample]] = true;
    return counted;
  }

  // AP is no mean over images, so its uncertainty comes from leaving some out.
  std::vector<double> without_each_group(Predictions predictions) const {
    const std::size_t groups = std::min<std::size_t>(20, predictions.size());
    const std::vector<Detection> boxes = boxes_of(predictions);
    std::vector<double> figures;
    for (std::size_t group = 0; group < groups; ++group) {
      std::vector<bool> others = counted(predictions);
      for (std::size_t i = group; i < predictions.size(); i += groups) others[places_[predictions[i].sample]] = false;
      figures.push_back(score_boxes(truth_, boxes, others).overall.figures[0]);
    }
    return figures;
  }

  BoxTruth truth_;
  std::vector<std::int32_t> places_;  // of each image in the truth
  Labels labels_;
  std::map<int, std::int32_t> ids_by_label_;
  std::optional<int> label_offset_;
};

const Registration<TaskKind> kDetect({.metrics = {kBoxFigures.begin(), kBoxFigures.end()},
                                      .id = VisionTask::detect,
                                      .make_task = [](const EvalOptions& options) -> std::unique_ptr<Task> {
                                        return std::make_unique<Detecting>(options);
                                      },
                                      .counted = "objects",
                                      .writes_predictions = true});

}  // namespace
}  // namespace nndyno

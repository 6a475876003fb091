#include <fmt/format.h>
#include <zlib.h>

#include <cmath>
#include <memory>

#include "nndyno/core/wording.h"
#include "nndyno/metrics/pixel_counts.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/labels.h"
#include "nndyno/tasks/image/jackknife.h"
#include "nndyno/tasks/predictions.h"
#include "nndyno/tasks/segment/class_map.h"
#include "nndyno/tasks/segment/masks.h"

namespace nndyno {
namespace {

constexpr const char* kMeanIou = "mIoU";
constexpr const char* kPixelAccuracy = "pixel_accuracy";
constexpr std::int32_t kUsualIgnored = 255;
constexpr std::int32_t kNoLabel = -2;

// What is kept of an answer. Its labels are the truth's.
struct Segmented {
  PixelCounts counts;  // without a truth, against itself
  std::int64_t pixels = 0;
  std::optional<std::int64_t> same_as_first;  // pixels
  std::string_view reading;
  int class_count = 0;
  bool gaps = false;        // some pixels that count got no class
  std::optional<Mask> map;  // until the next sample, for the other models to meet

  void shrink() { map.reset(); }
};

using Mapped = Prediction<Segmented>;
using Maps = std::span<const Mapped>;

PixelCounts all_but(const std::vector<PixelCounts>& groups, std::optional<std::size_t> left_out = std::nullopt) {
  PixelCounts sum;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i != left_out) sum.add(groups[i]);
  }
  return sum;
}

Jackknifed figure_over(const std::vector<PixelCounts>& groups, double (PixelCounts::*figure)() const) {
  Jackknifed result{(all_but(groups).*figure)()};
  for (std::size_t i = 0; i < groups.size(); ++i) result.without.push_back((all_but(groups, i).*figure)());
  return result;
}

class Segmenting final : public PredictingTask<Segmenting> {
 public:
  using Content = Segmented;

  explicit Segmenting(const Assignment& assignment) : Segmenting(assignment, find_masks(assignment.options)) {}

  bool has_truth() const override { return !masks_.empty(); }

  std::optional<Preprocess> usual_preprocess(const ImageFrame& frame, const std::vector<Tensor>& /*inputs*/,
                                             ModelSubject& /*subject*/) const override {
    return stretched(frame.channels_first ? "torchvision" : "stretch");
  }

  std::uint32_t add_truth(Sample& sample, std::uint32_t checksum) const override {
    if (!has_truth()) return checksum;
    sample.truth = std::make_shared<Truth>(read_mask(mask_path(sample.index)));
    const Mask& mask = std::get<Mask>(*sample.truth);
    const Size image = sample.frame.value().original;
    require(mask.size() == image,
            fmt::format("{}: the mask is {}x{}, but its image is {}x{}", mask_path(sample.index).string(),
                        mask.size().width, mask.size().height, image.width, image.height));
    return crc32_z(checksum, reinterpret_cast<const Bytef*>(mask.runs().data()), std::span(mask.runs()).size_bytes());
  }

  Mapped read(const Answer& given, int shift, const Mapped* first) const {
    const Sample& sample = given.sample;
    const std::vector<Tensor>& outputs = given.outputs;
    const ImageFrame& frame = sample.frame.value();
    const std::size_t output = map_output(outputs);
    ClassMap map = class_map_of(outputs[output], frame);
    if (white_ && map.class_count > 2) {
      throw bad_input(
          fmt::format("the masks hold only 0 and {0}, and the model has {1} classes; if {0} marks the pixels to "
                      "skip, give --ignore-label {0}, and otherwise save it as the model's class",
                      *white_, map.class_count));
    }
    Segmented answer = counted(sample.truth ? std::get<Mask>(*sample.truth) : map.mask, map.mask, offset_ + shift);
    answer.pixels = std::int64_t{frame.original.width} * frame.original.height;
    answer.reading = map.reading;
    answer.class_count = map.class_count;
    if (first != nullptr) {
      std::int64_t& same = answer.same_as_first.emplace();
      for_each_overlap(*first->answer.map, map.mask, [&](int a, int b, int pixels) { same += a == b ? pixels : 0; });
    }
    answer.map = std::move(map.mask);
    return {sample.index, std::move(answer), has_truth() ? std::optional(offset_ + shift) : std::nullopt,
            outputs.size() > 1 ? std::optional(output) : std::nullopt};
  }

  void describe_reading(Maps predictions, Result& result) const {
    // Scores that happen to be all 0 or 1 look like indices.
    const auto told = std::ranges::find_if(predictions, [](const Mapped& each) { return each.answer.class_count > 0; });
    result.evaluation->reading = (told == predictions.end() ? predictions.front() : *told).answer.reading;
    const auto gaps = std::ranges::count_if(predictions, [](const Mapped& each) { return each.answer.gaps; });
    if (gaps == 0) return;
    result.warnings.push_back(
        {Doubt::unanswered_pixels,
         fmt::format("in {} of the images, some pixels got no class and count as wrong: --framing "
                     "or --crop cut them off, or the output is NaN",
                     gaps)});
  }

  bool agree(const Mapped& /*first*/, const Mapped& ours) const {
    constexpr double kLeastAlike = 0.99;
    return static_cast<double>(*ours.answer.same_as_first) >= kLeastAlike * static_cast<double>(ours.answer.pixels);
  }

  static void describe_agreement(Maps reached, Result& result) {
    double alike = 0;
    double all = 0;
    for (const Mapped& each : reached) {
      alike += static_cast<double>(each.answer.same_as_first.value_or(0));
      all += each.answer.same_as_first ? static_cast<double>(each.answer.pixels) : 0;
    }
    if (all > 0) (*result.metrics)["pixel_agreement"] = alike / all;
  }

  std::string text_of(const Mapped& prediction) const { return largest_classes(prediction, &ClassPixels::in_answer); }

  std::optional<std::string> truth_of(const Mapped& prediction) const {
    return largest_classes(prediction, &ClassPixels::in_truth);
  }

  double figure(Maps predictions) const { return all_but(grouped(predictions)).mean_iou(); }

  void describe(Maps reached, Maps predictions, Result& result) const {
    describe_reading(reached, result);
    describe_agreement(reached, result);
    if (!has_truth()) return;
    EvalRecord& evaluation = *result.evaluation;
    const std::vector<PixelCounts> groups = grouped(predictions);
    for (const auto& [key, of] :
         {std::pair(kMeanIou, &PixelCounts::mean_iou), {kPixelAccuracy, &PixelCounts::accuracy}}) {
      const Jackknifed figure = figure_over(groups, of);
      (*result.metrics)[key] = figure.value;
      figure.record(key, evaluation);
    }
    const PixelCounts all = all_but(groups);
    for (const ClassPixels& each : all.classes())
      evaluation.classes.push_back({class_name(each.label), each.in_truth, each.iou()});
    std::ranges::stable_sort(evaluation.classes, {},
                             [](const auto& each) { return std::pair(each.value, -each.count); });
    evaluation.worst = worst_images(reached);
    check_truth(all, predictions.front().answer.class_count, result);
  }

  AccuracyComparison compare(Maps baseline, Maps other, double level) const {
    return figure_over(grouped(other), &PixelCounts::mean_iou)
        .against(figure_over(grouped(baseline), &PixelCounts::mean_iou), level);
  }

 private:
  Segmenting(const Assignment& assignment, MaskSet set)
      : PredictingTask(assignment, set),
        masks_(std::move(set.masks)),
        ignored_(options().ignore_label.value_or(kUsualIgnored)),
        offset_(options().label_offset.value_or(0)) {
    require(!options().ovic, "--ovic is for classifiers and detectors");
    require(options().truth || !(options().ignore_label || options().label_offset),
            "--ignore-label and --label-offset are about the masks, so they need --truth");
    if (options().labels) labels_ = read_labels(*options().labels);
    if (options().ignore_label != kUsualIgnored && !options().label_offset) white_ = white_of_masks();
    if (white_ && !options().ignore_label) ignored_ = kNoLabel;
  }

  Path mask_path(std::int32_t index) const { return Path(*options().truth) / masks_[index]; }

  // The foreground's value, if the masks are in black and white.
  std::optional<std::int32_t> white_of_masks() const {
    std::optional<std::int32_t> white;
    for (std::int32_t index = 0; index < std::ssize(masks_); ++index) try {
        const Mask mask = read_mask(mask_path(index));
        for (const auto& [label, length] : mask.runs()) {
          if (label == 0) continue;
          if ((label != UINT8_MAX && label != UINT16_MAX) || label != white.value_or(label)) return std::nullopt;
          white = label;
        }
      } catch (const Error&) {
        continue;  // it is named when its image is loaded
      }
    return white == options().ignore_label ? std::nullopt : white;
  }

  int class_of(int label) const { return label == white_ ? 1 : label; }

  // An answer of the ignored label is wrong, but does not make it a class.
  Segmented counted(const Mask& truth, const Mask& answer, int offset) const {
    const auto counts = [&](int label) { return !has_truth() || label != ignored_; };
    Segmented result;
    for_each_overlap(truth, answer, [&](int right, int given, int pixels) {
      if (!counts(right)) return;
      right = class_of(right);
      given = class_of(given);
      const bool gap = given == Mask::kNoClass;
      result.gaps = result.gaps || gap;
      if (right != Mask::kNoClass) result.counts.add({right, pixels});
      if (!gap && counts(given - offset))
        result.counts.add({given - offset, 0, pixels, given - offset == right ? pixels : 0});
    });
    return result;
  }

  // Each pixel of an image that the budget did not reach is wrong.
  PixelCounts unanswered(std::int32_t index) const try {
    PixelCounts counts;
    const Mask truth = read_mask(mask_path(index));
    for (const auto& [label, length] : truth.runs()) {
      if (label != ignored_) counts.add({class_of(label), length});
    }
    return counts;
  } catch (const Error&) {
    return {};
  }

  std::vector<PixelCounts> grouped(Maps predictions) const {
    std::vector<PixelCounts> groups(jackknife_groups(predictions.size()));
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const Mapped& each = predictions[i];
      groups[i % groups.size()].add(each.answer.pixels > 0 ? each.answer.counts : unanswered(each.sample));
    }
    return groups;
  }

  std::string class_name(std::int32_t label) const {
    const int line = label + offset_;
    return line >= 0 && line < std::ssize(labels_) ? labels_.name(line) : fmt::format("class {}", label);
  }

  // "road 62%, sky 30%, car 5%"
  std::string largest_classes(const Mapped& prediction, std::int64_t ClassPixels::* pixels) const {
    const auto all = prediction.answer.counts.classes();
    std::vector<ClassPixels> classes(all.begin(), all.end());
    std::ranges::stable_sort(classes, std::greater(), pixels);
    double total = 0;
    for (const ClassPixels& each : classes) total += static_cast<double>(each.in_truth);
    std::vector<std::string> parts;
    for (const ClassPixels& each : classes) {
      if (each.*pixels == 0 || parts.size() == 3) break;
      parts.push_back(
          fmt::format("{} {:.0f}%", class_name(each.label), 100 * static_cast<double>(each.*pixels) / total));
    }
    return parts.empty() ? "nothing" : join(parts);
  }

  WorstSamples worst_images(Maps predictions) const {
    std::vector<std::pair<double, const Mapped*>> ranked;
    for (const Mapped& each : predictions) {
      if (const double value = each.answer.counts.mean_iou(); value < 1) ranked.emplace_back(value, &each);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), kWorstImages));
    WorstSamples worst{kMeanIou};
    for (const auto& [value, each] : ranked)
      worst.samples.push_back({name(each->sample), value, truth_of(*each), text_of(*each)});
    return worst;
  }

  void check_truth(const PixelCounts& all, int class_count, Result& result) const {
    std::vector<std::string> present;
    std::vector<std::string> unknown;
    for (const ClassPixels& each : all.classes()) {
      if (each.in_truth == 0) continue;
      present.push_back(std::to_string(each.label));
      const int index = each.label + offset_;
      if (class_count > 0 && (index < 0 || index >= class_count)) unknown.push_back(present.back());
    }
    if (!unknown.empty() && result.status == Status::ok) {
      throw bad_input(
          fmt::format("the masks have values that none of the model's {} classes can match ({}); skip one "
                      "with --ignore-label, shift them with --label-offset, or save the model's classes",
                      class_count, some_of(unknown)));
    }
    if (present.size() == 1) {
      result.warnings.push_back(
          {Doubt::one_class,
           fmt::format("the pixels that count are all of class {}, so a model that always gives it scores 100%",
                       present.front())});
    }
  }

  std::vector<std::string> masks_;
  Labels labels_;
  std::optional<std::int32_t> white_;
  std::int32_t ignored_;
  int offset_;
};

const Registration<TaskKind> kSegment({.name = "segment",
                                       .metrics = {kMeanIou, kPixelAccuracy},
                                       .make = make_task<Segmenting>,
                                       .flags = {"--ignore-label"},
                                       .counted = "pixels",
                                       .usual_side = 512,
                                       .metrics_have_intervals = true,
                                       .only_images = true});

}  // namespace
}  // namespace nndyno

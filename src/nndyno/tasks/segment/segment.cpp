#include <fmt/format.h>
#include <zlib.h>

#include <cmath>
#include <memory>

#include "nndyno/core/wording.h"
#include "nndyno/metrics/pixel_counts.h"
#include "nndyno/samples/labels.h"
#include "nndyno/tasks/image/jackknife.h"
#include "nndyno/tasks/registry.h"
#include "nndyno/tasks/segment/class_map.h"
#include "nndyno/tasks/segment/masks.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

constexpr const char* kMeanIou = "mIoU";
constexpr const char* kPixelAccuracy = "pixel_accuracy";
constexpr std::int32_t kUsualIgnored = 255;
constexpr std::int32_t kNoLabel = -2;

// The masks of one image. They last only as long as its batch, so models are compared as their answers come in.
struct ImageMasks {
  std::optional<Mask> truth;
  std::vector<Mask> answers;
};

struct SegmentDetail {
  ImageFrame frame;
  std::shared_ptr<ImageMasks> masks;
};

// What is kept of an answer. Its labels are the truth's.
struct Segmented {
  PixelCounts counts;  // without a truth, against itself
  std::int64_t pixels = 0;
  std::vector<std::int64_t> same_as_earlier;  // pixels, for each answer to this image that came before
  std::string_view reading;
  int class_count = 0;
  bool gaps = false;  // some pixels that count got no class
};

std::int64_t pixels_alike(const Prediction& a, const Prediction& b) {
  const auto& ours = a.as<Segmented>().same_as_earlier;
  const auto& theirs = b.as<Segmented>().same_as_earlier;
  if (ours.size() == theirs.size()) return a.as<Segmented>().pixels;
  return ours.size() > theirs.size() ? ours[theirs.size()] : theirs[ours.size()];
}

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

class Segmenting : public ImageTask {
 public:
  explicit Segmenting(const EvalOptions& options)
      : ImageTask(options, 512),
        ignored_(options.ignore_label.value_or(kUsualIgnored)),
        offset_(options.label_offset.value_or(0)) {
    require(!options.ovic, "--ovic is for classifiers and detectors");
    require(options.truth || !(options.ignore_label || options.label_offset),
            "--ignore-label and --label-offset are about the masks, so they need --truth");
    if (options.labels) labels_ = read_labels(*options.labels);
    MaskSet set = find_masks(options);
    samples_ = std::move(set.images);
    masks_ = std::move(set.masks);
    left_out_ = set.left_out;
    warnings_ = set.warnings;
    if (options.ignore_label != kUsualIgnored && !options.label_offset) white_ = white_of_masks();
    if (white_ && !options.ignore_label) ignored_ = kNoLabel;
  }

  bool has_truth() const override { return !masks_.empty(); }

  Preprocess usual_preprocess(const TensorInfo& input, const std::vector<TensorInfo>& /*outputs*/) const override {
    return stretched(image_layout(input).channels_first ? "torchvision" : "stretch");
  }

  LoadedSample load(std::int32_t index, std::span<const Recipe> recipes) const override {
    LoadedSample loaded = ImageTask::load(index, recipes);
    const auto masks = std::make_shared<ImageMasks>();
    if (has_truth()) {
      const auto& runs = masks->truth.emplace(read_mask(mask_path(index))).runs();
      loaded.checksum =
          crc32_z(loaded.checksum, reinterpret_cast<const Bytef*>(runs.data()), std::span(runs).size_bytes());
    }
    for (Sample& sample : loaded.samples) {
      const auto frame = std::any_cast<ImageFrame>(sample.detail);
      if (const Size size = masks->truth ? masks->truth->size() : frame.original; size != frame.original) {
        throw bad_input(fmt::format("{}: the mask is {}x{}, but its image is {}x{}", mask_path(index).string(),
                                    size.width, size.height, frame.original.width, frame.original.height));
      }
      sample.detail = SegmentDetail{frame, masks};
    }
    return loaded;
  }

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int shift) const override {
    const auto& [frame, masks] = std::any_cast<const SegmentDetail&>(sample.detail);
    const std::size_t output = map_output(outputs);
    ClassMap map = class_map_of(outputs[output], frame);
    if (white_ && map.class_count > 2) {
      throw bad_input(
          fmt::format("the masks hold only 0 and {0}, and the model has {1} classes; if {0} marks the pixels to "
                      "skip, give --ignore-label {0}, and otherwise save it as the model's class",
                      *white_, map.class_count));
    }
    Segmented answer = counted(masks->truth ? *masks->truth : map.mask, map.mask, offset_ + shift);
    answer.pixels = std::int64_t{frame.original.width} * frame.original.height;
    answer.reading = map.reading;
    answer.class_count = map.class_count;
    for (const Mask& earlier : masks->answers) {
      std::int64_t& same = answer.same_as_earlier.emplace_back();
      for_each_overlap(earlier, map.mask, [&](int a, int b, int pixels) { same += a == b ? pixels : 0; });
    }
    masks->answers.push_back(std::move(map.mask));
    return {sample.index, std::move(answer), has_truth() ? std::optional(offset_ + shift) : std::nullopt,
            outputs.size() > 1 ? std::optional(output) : std::nullopt};
  }

  void describe_reading(Predictions predictions, Result& result) const override {
    // Scores that happen to be all 0 or 1 look like indices.
    const auto told =
        std::ranges::find_if(predictions, [](const Prediction& each) { return each.as<Segmented>().class_count > 0; });
    result.evaluation->reading = (told == predictions.end() ? predictions.front() : *told).as<Segmented>().reading;
    const auto gaps =
        std::ranges::count_if(predictions, [](const Prediction& each) { return each.as<Segmented>().gaps; });
    if (gaps == 0) return;
    result.warnings.push_back(
        {Doubt::unanswered_pixels, fmt::format("in {} of the images, some pixels got no class and count as wrong: --framing "
                                          "or --crop cut them off, or the output is NaN",
                                          gaps)});
  }

  bool agree(const Prediction& a, const Prediction& b) const override {
    constexpr double kLeastAlike = 0.99;
    return static_cast<double>(pixels_alike(a, b)) >= kLeastAlike * static_cast<double>(a.as<Segmented>().pixels);
  }

  void describe_agreement(Predictions baseline, Predictions other, Result& result) const override {
    double alike = 0;
    double all = 0;
    for (std::size_t i = 0; i < other.size(); ++i) {
      alike += static_cast<double>(pixels_alike(baseline[i], other[i]));
      all += static_cast<double>(other[i].as<Segmented>().pixels);
    }
    (*result.metrics)["pixel_agreement"] = alike / all;
  }

  std::string text_of(const Prediction& prediction) const override {
    return largest_classes(prediction, &ClassPixels::in_answer);
  }

  std::optional<std::string> truth_of(const Prediction& prediction) const override {
    return largest_classes(prediction, &ClassPixels::in_truth);
  }

  Metrics metrics(Predictions predictions) const override {
    const PixelCounts all = all_but(grouped(predictions));
    return {{kMeanIou, all.mean_iou()}, {kPixelAccuracy, all.accuracy()}};
  }

  void describe(Predictions predictions, Result& result) const override {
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
    evaluation.worst = worst_images(predictions.first(evaluation.reached));
    check_truth(all, predictions.front().as<Segmented>().class_count, result);
  }

  AccuracyComparison compare(Predictions baseline, Predictions other, double level) const override {
    return figure_over(grouped(other), &PixelCounts::mean_iou)
        .against(figure_over(grouped(baseline), &PixelCounts::mean_iou), level);
  }

 private:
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

  std::vector<PixelCounts> grouped(Predictions predictions) const {
    std::vector<PixelCounts> groups(jackknife_groups(predictions.size()));
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const Prediction& each = predictions[i];
      groups[i % groups.size()].add(each.answer.has_value() ? each.as<Segmented>().counts : unanswered(each.sample));
    }
    return groups;
  }

  std::string class_name(std::int32_t label) const {
    const int line = label + offset_;
    return line >= 0 && line < std::ssize(labels_) ? labels_.name(line) : fmt::format("class {}", label);
  }

  // "road 62%, sky 30%, car 5%"
  std::string largest_classes(const Prediction& prediction, std::int64_t ClassPixels::* pixels) const {
    const auto all = prediction.as<Segmented>().counts.classes();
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

  WorstSamples worst_images(Predictions predictions) const {
    std::vector<std::pair<double, const Prediction*>> ranked;
    for (const Prediction& each : predictions) {
      if (const double value = each.as<Segmented>().counts.mean_iou(); value < 1) ranked.emplace_back(value, &each);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), kWorstImages));
    WorstSamples worst{kMeanIou};
    for (const auto& [value, each] : ranked)
      worst.samples.push_back({samples_[each->sample], value, truth_of(*each), text_of(*each)});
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
      result.fail(
          bad_input(fmt::format("the masks have values that none of the model's {} classes can match ({}); skip one "
                                "with --ignore-label, shift them with --label-offset, or save the model's classes",
                                class_count, some_of(unknown))));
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

const Registration<TaskKind> kSegment({.metrics = {kMeanIou, kPixelAccuracy},
                                       .id = VisionTask::segment,
                                       .make_task = [](const EvalOptions& options, const FirstModel&)
                                           -> std::unique_ptr<Task> { return std::make_unique<Segmenting>(options); },
                                       .counted = "pixels",
                                       .metrics_have_intervals = true});

}  // namespace
}  // namespace nndyno

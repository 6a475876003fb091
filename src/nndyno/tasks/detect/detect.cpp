#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/coco.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/tasks/detect/categories.h"
#include "nndyno/tasks/detect/scores.h"
#include "nndyno/tasks/image/jackknife.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/predictions.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr double kConfident = 0.5;

struct Detected {
  std::vector<Detection> boxes;
  Head head;
  int class_count = 0;
  std::int32_t highest_class = -1;
  const Categories* categories = nullptr;
};

// How one model's outputs are to be read, by the flags or else by its own files.
struct Reading {
  Categories categories;
  std::optional<DetectorHead> head;
};

// Of transformers' detectors, only the first ones have a class for "no object".
std::optional<DetectorHead> head_of_type(const std::string& type) {
  if (type == "detr" || type == "yolos" || type == "table-transformer") return DetectorHead::detr;
  return type.find("detr") != std::string::npos || type == "d_fine" ? std::optional(DetectorHead::rt_detr)
                                                                    : std::nullopt;
}

using Found = Prediction<Detected>;
using Finds = std::span<const Found>;

Preprocess preprocess_of(DetectorHead head) {
  if (head == DetectorHead::tflite) return preprocess_preset("stretch");
  if (head == DetectorHead::detr) return stretched("torchvision");
  if (head == DetectorHead::yolox) {
    return adjusted(preprocess_preset("letterbox"),
                    {.mean = std::vector{0.0}, .deviation = std::vector{1.0}, .channels = ChannelOrder::bgr});
  }
  return head == DetectorHead::rt_detr ? stretched("letterbox") : preprocess_preset("letterbox");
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

const std::vector<Detection>& boxes_in(const Found& prediction) { return prediction.answer.boxes; }

// Whether `b` has each of the confident boxes of `a`, if with less confidence.
bool covers(const Found& b, const Found& a) {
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

std::vector<Detection> boxes_of(Finds predictions) {
  std::vector<Detection> boxes;
  for (const Found& each : predictions) boxes.insert(boxes.end(), boxes_in(each).begin(), boxes_in(each).end());
  return boxes;
}

// How an image's confident boxes meet its objects, at an overlap of 0.5.
struct Matches {
  int found = 0;
  int mistakes = 0;  // objects missed, and boxes with no object

  double f1() const { return mistakes == 0 ? 1 : 2.0 * found / (2 * found + mistakes); }
};

Matches match_boxes(std::vector<Detection> boxes, std::vector<Annotation> objects) {
  std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
  Matches matches;
  for (const Detection& box : boxes) {
    const auto merit = [&](const Annotation& object) {
      const double share = object.category == box.category ? overlap(box.box, object.box, object.crowd) : 0;
      return std::tuple(share >= 0.5, !object.crowd, share);
    };
    const auto best = std::ranges::max_element(objects, {}, merit);
    if (best == objects.end() || !std::get<0>(merit(*best))) {
      ++matches.mistakes;
    } else if (!best->crowd) {
      ++matches.found;
      objects.erase(best);
    }
  }
  matches.mistakes += static_cast<int>(std::ranges::count(objects, false, &Annotation::crowd));
  return matches;
}

class Detecting final : public PredictingTask<Detecting> {
 public:
  using Content = Detected;

  explicit Detecting(const Assignment& assignment) : Detecting(assignment, read_detection_set(assignment.options)) {}

  bool has_truth() const override { return !set_.truth.categories.empty(); }

  std::optional<Preprocess> usual_preprocess(const ImageFrame& frame, const std::vector<Tensor>& inputs,
                                             ModelSubject& subject) const override {
    if (options().ovic) return preprocess_preset("stretch");
    if (frame.own && frame.preprocess.framing == Framing::letterbox) return std::nullopt;
    const auto& [categories, head] = readings_.at(subject.job().model.get());
    if (subject.outputs().size() == 2 && lists_otherwise(subject.outputs())) {  // MMDetection's usual values
      const Preprocess imagenet = preprocess_preset("torchvision");
      return adjusted(preprocess_preset("letterbox"), {.mean = imagenet.mean, .deviation = imagenet.deviation});
    }
    if (head) return preprocess_of(*head);
    return preprocess_of(is_yolox(frame.input, inputs, subject)
                             ? DetectorHead::yolox
                             : likely_head(subject.outputs(), categories.expected()));
  }

  std::uint32_t add_truth(Sample& sample, std::uint32_t checksum) const override {
    return set_.checksums.empty() ? checksum : checksum ^ set_.checksums[sample.index];
  }

  Found read(const Answer& answer, int shift, const Found* /*first*/) const {
    const Sample& sample = answer.sample;
    const std::vector<Tensor>& outputs = answer.outputs;
    if (const auto breach = options().ovic ? ovic_detector_problem(infos_of(outputs)) : std::nullopt)
      throw FailedCheck(*breach);
    const ImageFrame& frame = sample.frame.value();
    const auto& [categories, wanted] = readings_.at(answer.job.model.get());
    const bool listed =
        wanted.value_or(DetectorHead::end_to_end) == DetectorHead::end_to_end && lists_otherwise(infos_of(outputs));
    const Head head =
        listed ? Head{DetectorHead::end_to_end} : choose_head(outputs, frame.input, categories.expected(), wanted);
    const auto [boxes, class_count] =
        listed ? decode_head({as_rows_of_six(outputs)}, head, frame.input) : decode_head(outputs, head, frame.input);
    if (!frame.own) check_preprocess_suits(head.kind, frame.preprocess);
    Found prediction{.sample = sample.index, .label_offset = categories.offset_for(head.kind)};
    Detected& detected = prediction.answer = {{}, head, class_count, -1, &categories};
    if (prediction.label_offset) *prediction.label_offset += shift;
    for (const Detection& found : boxes) {
      detected.highest_class = std::max(detected.highest_class, found.category);
      const Box box = in_image(found.box, frame);
      const auto id = categories.id_of(found.category, prediction.label_offset, class_count);
      if (id && std::isfinite(box.area() + found.score)) {
        detected.boxes.push_back({box, found.score, set_.places[sample.index], *id});
      }
    }
    return prediction;
  }

  void describe_reading(Finds predictions, Result& result) const {
    const Detected& first = predictions.front().answer;
    const Head& head = first.head;
    result.evaluation->reading = name_of(head.kind);
    bool doubted = head.rival.has_value();
    std::int32_t highest_class = -1;
    for (const Found& each : predictions) {
      highest_class = std::max(highest_class, each.answer.highest_class);
      const Head& other = each.answer.head;
      doubted = doubted && other.rival;
      if (other.kind == head.kind) continue;
      throw bad_input(fmt::format("the outputs look like {}'s for {}, and like {}'s for {}; say which with --head",
                                  name_of(head.kind), name(predictions.front().sample), name_of(other.kind),
                                  name(each.sample)));
    }
    if (result.status != Status::ok) return;
    if (doubted) {
      throw bad_input(fmt::format("the output suits two heads; say which with --head {} or --head {}",
                                  name_of(head.kind), name_of(*head.rival)));
    }
    if (first.class_count == 0 && head.kind != DetectorHead::tflite && first.categories->in_doubt(highest_class)) {
      throw bad_input(
          "the truth's categories are some of COCO's, and the output does not tell whether the model has "
          "those or all 80; list its classes with --labels");
    }
  }

  bool agree(const Found& a, const Found& b) const { return covers(a, b) && covers(b, a); }

  std::string text_of(const Found& prediction) const {
    std::map<std::int32_t, int> counts;
    for (const Detection& found : boxes_in(prediction)) {
      if (found.score >= kConfident) ++counts[found.category];
    }
    return categories_.text_of(counts);
  }

  double figure(Finds predictions) const {
    return score_boxes(set_.truth, boxes_of(predictions), counted(predictions)).overall.figures[0];
  }

  std::optional<std::string> truth_of(const Found& /*one*/) const { return std::nullopt; }  // too long to tell

  void describe(Finds reached, Finds predictions, Result& result) const {
    describe_reading(reached, result);
    if (!has_truth()) return;
    record_box_scores(score_boxes(set_.truth, boxes_of(predictions), counted(predictions)), set_.truth, result);
    const auto figures = jackknifed(predictions);
    for (std::size_t i = 0; i < figures.size(); ++i) figures[i].record(kBoxFigures[i], *result.evaluation);
    result.evaluation->worst = worst_images(reached);
    constexpr double kChance = 0.02;
    if (figure(reached) < kChance) {
      result.warnings.push_back({Doubt::chance_level,
                                 "AP is near that of guessing; the model's classes may not be the truth's ids (see "
                                 "--labels and --label-offset), or the input may be wrong: try --check-preprocess"});
    }
  }

  AccuracyComparison compare(Finds baseline, Finds other, double level) const {
    return jackknifed(other).front().against(jackknifed(baseline).front(), level);
  }

 private:
  Detecting(const Assignment& assignment, DetectionSet set)
      : PredictingTask(assignment, set), set_(std::move(set)), categories_(set_, assignment.options) {
    for (const Job& job : jobs()) {
      if (job.model->error) continue;
      ModelFacts facts = options().ovic ? ModelFacts() : facts_of(job);
      if (!facts.has_twin(declared_inputs(job))) facts = facts.alone();
      const std::string task = options().head ? "" : facts.ultralytics_task();
      require(task.empty() || task == "detect",
              fmt::format("{}: its metadata has the task '{:.40}', whose outputs nndyno cannot read as "
                          "boxes; export a detector, or give --head",
                          job.model->name, task));
      readings_.emplace(job.model.get(),
                        Reading{{set_, options(), options().labels ? std::vector<std::string>() : facts.class_names()},
                                options().head ? options().head : head_of_type(facts.model_type())});
    }
  }

  // YOLOX takes other pixels than the models whose shapes it shares, and only its values tell it from those.
  static bool is_yolox(Size size, std::vector<Tensor> inputs, ModelSubject& subject) {
    if (subject.outputs().size() != 1 || inputs.size() != 1) return false;
    const auto may_be_cells = [&](std::int64_t count) { return !grid_cells(size, count).empty(); };
    const Shape shape = subject.outputs().front().shape;
    if (shape.size() == 3 && is_static(shape) && std::ranges::none_of(shape, may_be_cells)) return false;
    std::ranges::fill(inputs.front().data, std::byte{});
    protocol::Infer request{{{std::move(inputs)}}};
    const Tensor given = std::move(subject.answer(request).front().outputs.at(0));
    const Shape& found = given.info.shape;
    return found.size() == 3 && found[0] == 1 && gives_offsets(given, found[1] > found[2], size);
  }

  void finish(ModelSubject& subject, const Preparer& preparer, const Scorer& scorer) const override {
    if (options().predictions)
      write_coco_results(*options().predictions, boxes_of(static_cast<const Predictions<Detecting>&>(scorer).reached()),
                         set_.truth);
    PredictingTask::finish(subject, preparer, scorer);
  }

  // A model that leaves its outputs' shapes open shows its head only after the images were prepared.
  void check_preprocess_suits(DetectorHead head, const Preprocess& used) const {
    const Preprocess usual = adjusted(preprocess_of(head), options().inputs.image);
    if (options().ovic || (used.preset == usual.preset && used.framing == usual.framing)) return;
    throw bad_input(fmt::format(
        "the outputs are those of {0}, which their declared shapes did not show; give --head {0}", name_of(head)));
  }

  WorstSamples worst_images(Finds predictions) const {
    const auto& categories = set_.truth.categories;
    const auto listed = [&](std::int32_t id) {
      return std::ranges::binary_search(categories, id, {}, &BoxTruth::Entry::id);
    };
    std::vector<std::vector<Annotation>> objects(set_.truth.images.size());
    for (const Annotation& each : set_.truth.annotations) {
      if (listed(each.category)) objects[each.image].push_back(each);
    }
    std::vector<std::pair<Matches, const Found*>> ranked;
    for (const Found& each : predictions) {
      std::vector<Detection> boxes = boxes_in(each);
      std::erase_if(boxes, [&](const Detection& box) { return box.score < kConfident || !listed(box.category); });
      const Matches matches = match_boxes(std::move(boxes), objects[set_.places[each.sample]]);
      if (matches.mistakes > 0) ranked.emplace_back(matches, &each);
    }
    std::ranges::stable_sort(ranked, {},
                             [](const auto& each) { return std::pair(each.first.f1(), -each.first.mistakes); });
    ranked.resize(std::min(ranked.size(), kWorstImages));
    WorstSamples worst{"F1"};
    for (const auto& [matches, each] : ranked) {
      std::map<std::int32_t, int> counts;
      for (const Annotation& object : objects[set_.places[each->sample]]) {
        if (!object.crowd) ++counts[object.category];
      }
      worst.samples.push_back({name(each->sample), matches.f1(), categories_.text_of(counts), text_of(*each)});
    }
    return worst;
  }

  std::vector<bool> counted(Finds predictions) const {
    std::vector<bool> counted(set_.truth.images.size());
    for (const Found& each : predictions) counted[set_.places[each.sample]] = true;
    return counted;
  }

  // In the order of kBoxFigures.
  std::vector<Jackknifed> jackknifed(Finds predictions) const {
    const std::size_t groups = jackknife_groups(predictions.size());
    const std::vector<Detection> boxes = boxes_of(predictions);
    std::vector<Jackknifed> figures = mapped(score_boxes(set_.truth, boxes, counted(predictions)).overall.figures,
                                             [](double value) { return Jackknifed{value}; });
    for (std::size_t group = 0; group < groups; ++group) {
      std::vector<bool> others = counted(predictions);
      for (std::size_t i = group; i < predictions.size(); i += groups)
        others[set_.places[predictions[i].sample]] = false;
      const BoxScores scores = score_boxes(set_.truth, boxes, others).overall;
      for (std::size_t i = 0; i < figures.size(); ++i) figures[i].without.push_back(scores.figures[i]);
    }
    return figures;
  }

  DetectionSet set_;
  Categories categories_;  // by the flags alone
  std::map<const Model*, Reading> readings_;
};

const Registration<TaskKind> kDetect({.name = "detect",
                                      .metrics = {kBoxFigures.begin(), kBoxFigures.end()},
                                      .make = make_task<Detecting>,
                                      .flags = {"--head", "--predictions"},
                                      .counted = "objects",
                                      .usual_side = kDetectorSide,
                                      .only_images = true,
                                      .predictions_begin = "[\n{\"image_id\""});

}  // namespace
}  // namespace nndyno

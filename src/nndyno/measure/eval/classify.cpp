#include <fmt/format.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/data/dataset.h"
#include "nndyno/measure/eval/class_truth.h"
#include "nndyno/measure/eval/task.h"
#include "nndyno/metrics/top_k.h"
#include "nndyno/stats/proportion.h"

namespace nndyno {
namespace {

bool is_one_row(const Shape& shape) {
  return std::ranges::count_if(shape, [](std::int64_t length) { return length != 1; }) == 1;
}

// The greater, the likelier that a row holds the scores, and not features or the best classes' indices.
auto likeness_to_scores(const TensorInfo& info, const ClassTruth& truth) {
  const auto count = static_cast<int>(element_count(info.shape));
  const std::string name = lowercase(info.name + " " + info.alias);
  const auto in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
  const bool indices = !info.quantization && (info.dtype == DType::int32 || info.dtype == DType::int64);
  const bool features = std::ranges::any_of(std::array{"feat", "embed", "hidden", "pool"}, in_name);
  return std::tuple(!indices, truth.fit(count), !features, count == 1000 || count == 1001, -count);
}

std::size_t scores_among(const std::vector<Tensor>& outputs, const ClassTruth& truth) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_one_row(outputs[i].info.shape)) rows.push_back(i);
  }
  if (rows.empty()) {
    throw bad_input(fmt::format("the model's output is {}, not one score for each class; is --task right?",
                                outputs.empty() ? "missing" : type_text(outputs.front().info)));
  }
  if (rows.size() == 1) return rows.front();
  return std::ranges::max(rows, {}, [&](std::size_t i) { return likeness_to_scores(outputs[i].info, truth); });
}

class Classification : public Task {
 public:
  Classification(LabelledImages set, const ImageFolder& folder, const EvalOptions& options)
      : truth_(set.labels, options) {
    images_ = std::move(set.images);
    left_out_.add("unlabelled_images", "images with no label", set.unlabelled);
    left_out_.add("missing_images", "rows of the truth that name no image, or lack a label", set.missing);
    left_out_.add_unread(folder);
    warn_of_others(warnings_, folder);
    if (set.guessed_column) {
      warnings_.push_back(
          {"guessed_column", fmt::format("the truth's labels were taken from column {}; if that is wrong, "
                                         "call the right one 'label' in a header row",
                                         *set.guessed_column)});
    }
  }

  bool has_truth() const override { return !truth_.empty(); }

  Preprocess usual_preprocess(const TensorInfo& input, const std::vector<TensorInfo>& /*outputs*/) const override {
    return preprocess_preset(image_layout(input).channels_first ? "torchvision" : "inception");
  }

  Prediction read(const std::vector<Tensor>& outputs, const ImageFrame& frame, int shift) const override {
    const std::size_t output = scores_among(outputs, truth_);
    const std::vector<double> scores = real_values(outputs[output]);
    const auto count = static_cast<int>(scores.size());
    Prediction prediction{frame.image, best_classes(scores), {}, truth_.offset(count) + shift, count};
    if (outputs.size() > 1) prediction.output = output;
    for (int& each : prediction.classes) each -= *prediction.label_offset;
    return prediction;
  }

  bool agree(const Prediction& a, const Prediction& b) const override {
    return !a.classes.empty() && !b.classes.empty() && a.classes.front() == b.classes.front();
  }

  std::string text_of(const Prediction& prediction) const override {
    return prediction.classes.empty() ? "nothing" : truth_.name(prediction.classes.front(), prediction.class_count);
  }

  std::optional<std::string> truth_of(const Prediction& prediction) const override {
    return truth_.name(truth_.of(prediction.image).front(), prediction.class_count);
  }

  double figure(Predictions predictions) const override { return top_1(predictions, 0).value; }

  void describe(Predictions predictions, Result& result) const override {
    EvalRecord& evaluation = *result.evaluation;
    const int class_count = predictions.front().class_count;
    TopK all;
    std::map<int, TopK> classes;
    std::map<std::pair<int, int>, std::int64_t> confusions;
    evaluation.right.emplace();
    for (const Prediction& each : predictions) {
      *evaluation.right += right(each) ? '1' : '0';
      const std::vector<int>& truth = truth_.of(each.image);
      classes[truth.front()].add(each.classes, truth);
      if (!all.add(each.classes, truth) && !each.classes.empty()) ++confusions[{truth.front(), each.classes.front()}];
    }
    for (int k = 1; k <= kTopK; ++k) {
      const auto [value, interval] = all.accuracy(k);
      (*result.metrics)[fmt::format("top_{}", k)] = value;
      evaluation.intervals[fmt::format("top_{}", k)] = {interval->low, interval->high};
    }
    for (const auto& [number, tally] : classes) {
      evaluation.classes.push_back({truth_.name(number, class_count), tally.count(), tally.accuracy(1).value});
    }
    std::ranges::stable_sort(evaluation.classes, {},
                             [](const auto& each) { return std::pair(each.value, -each.count); });
    for (const auto& [pair, count] : confusions) {
      evaluation.confusions.push_back(
          {truth_.name(pair.first, class_count), truth_.name(pair.second, class_count), count});
    }
    constexpr std::size_t kConfusionsKept = 50;
    std::ranges::stable_sort(evaluation.confusions, std::greater(), &Confusion::count);
    evaluation.confusions.resize(std::min(evaluation.confusions.size(), kConfusionsKept));
    const auto hint = chance_hint(predictions.first(evaluation.reached));
    const auto doubt = truth_.doubt(class_count);
    if (hint && doubt && doubt->code == "guessed_classes" && result.status == Status::ok) {
      result.fail(bad_input("accuracy is near that of guessing: " + doubt->message));
      return;
    }
    if (hint) result.warnings.push_back({"chance_level", *hint});
    if (doubt) result.warnings.push_back(*doubt);
  }

  AccuracyComparison compare(Predictions baseline, Predictions other, double level) const override {
    PairedOutcomes outcomes{.trials = std::ssize(other)};
    for (std::size_t i = 0; i < other.size(); ++i) {
      if (right(baseline[i]) != right(other[i])) ++(right(other[i]) ? outcomes.gained : outcomes.lost);
    }
    const auto [difference, interval] = paired_difference(outcomes);
    const double p_value = paired_p_value(outcomes);
    const auto direction = difference > 0 ? AccuracyVerdict::better : AccuracyVerdict::worse;
    return {.difference = difference,
            .interval = Bounds{interval->low, interval->high},
            .p_value = p_value,
            .verdict = p_value < level ? direction : AccuracyVerdict::inconclusive,
            .gained = outcomes.gained,
            .lost = outcomes.lost};
  }

 private:
  bool right(const Prediction& each, int shift = 0) const {
    return !each.classes.empty() && std::ranges::count(truth_.of(each.image), each.classes.front() - shift) > 0;
  }

  Estimate top_1(Predictions predictions, int shift) const {
    const auto hits = std::ranges::count_if(predictions, [&](const Prediction& each) { return right(each, shift); });
    return proportion(hits, std::ssize(predictions));
  }

  std::optional<std::string> chance_hint(Predictions predictions) const {
    constexpr std::size_t kFewestImages = 10;
    const Prediction& first = predictions.front();
    const auto [value, interval] = top_1(predictions, 0);
    // Neighbouring classes are alike, so labels that are off by one still score a few percent.
    const double chance = std::max(1.0 / first.class_count, 0.03);
    if (predictions.size() < kFewestImages || interval->low > chance) return std::nullopt;
    const std::string hint = "accuracy is near that of guessing; ";
    for (const int shift : {-1, 1}) {
      const Estimate shifted = top_1(predictions, shift);
      if (shifted.interval->low <= std::max(interval->high, chance)) continue;
      return hint + fmt::format("the labels are off by one: --label-offset {} gives a top-1 of {:.1f}%",
                                *first.label_offset + shift, 100 * shifted.value);
    }
    if (std::ranges::all_of(predictions, [&](const Prediction& each) { return each.classes == first.classes; })) {
      return hint + "every image got the same answer, so the input's range is likely wrong; try --check-preprocess";
    }
    return hint + "check that the truth follows the images' order and the model's classes, or try --check-preprocess";
  }

  ClassTruth truth_;
};

}  // namespace

std::unique_ptr<Task> classification_task(const EvalOptions& options) {
  ImageFolder folder = list_images(options.images);
  if (!options.truth) drop_aliases(folder, options.images);
  const Labels labels = options.labels ? read_labels(*options.labels) : Labels();
  LabelledImages set = options.truth ? label_by_file(std::exchange(folder.images, {}), *options.truth, labels)
                                     : label_by_folder(std::exchange(folder.images, {}));
  if (options.label_offset && set.labels.empty()) {
    throw bad_input("--label-offset needs a truth; give --truth, or a folder for each class");
  }
  return std::make_unique<Classification>(std::move(set), folder, options);
}

}  // namespace nndyno

#include <fmt/format.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/metrics/top_k.h"
#include "nndyno/samples/dataset.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/tasks/classify/class_truth.h"
#include "nndyno/tasks/image/image_task.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/registry.h"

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

// A model's best classes for one sample, counted as the truth counts them.
struct Ranking {
  std::vector<int> classes;
  int class_count = 0;  // the model's
};

const std::vector<int>& classes_of(const Prediction& prediction) { return prediction.as<Ranking>().classes; }
int class_count_of(const Prediction& prediction) { return prediction.as<Ranking>().class_count; }

Metrics top_k_metrics(const TopK& tally) {
  Metrics shares;
  for (int k = 1; k <= kTopK; ++k) shares[fmt::format("top_{}", k)] = tally.accuracy(k).value;
  return shares;
}

class Classification : public ImageTask {
 public:
  Classification(LabelledImages set, const ImageFolder& folder, const EvalOptions& options)
      : ImageTask(options, 224), truth_(set.labels, options) {
    samples_ = std::move(set.images);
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
    if (follows_ovic()) return preprocess_preset("ovic");
    return preprocess_preset(image_layout(input).channels_first ? "torchvision" : "inception");
  }

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int shift) const override {
    const std::size_t output = scores_among(outputs, truth_);
    const std::vector<double> scores = real_values(outputs[output]);
    const auto count = static_cast<int>(scores.size());
    Prediction prediction{.sample = sample.index, .label_offset = truth_.offset(count) + shift};
    auto& ranking = prediction.answer.emplace<Ranking>(Ranking{best_classes(scores), count});
    if (outputs.size() > 1) prediction.output = output;
    for (int& each : ranking.classes) each -= *prediction.label_offset;
    return prediction;
  }

  bool agree(const Prediction& a, const Prediction& b) const override {
    return !classes_of(a).empty() && !classes_of(b).empty() && classes_of(a).front() == classes_of(b).front();
  }

  std::string text_of(const Prediction& prediction) const override {
    return classes_of(prediction).empty() ? "nothing"
                                          : truth_.name(classes_of(prediction).front(), class_count_of(prediction));
  }

  std::optional<std::string> truth_of(const Prediction& prediction) const override {
    return truth_.name(truth_.of(prediction.sample).front(), class_count_of(prediction));
  }

  std::optional<std::string> output_problem(const std::vector<TensorInfo>& outputs) const override {
    return follows_ovic() ? ovic_classifier_problem(outputs) : std::nullopt;
  }

  Metrics metrics(Predictions predictions) const override {
    TopK tally;
    for (const Prediction& each : predictions) tally.add(classes_of(each), truth_.of(each.sample));
    return top_k_metrics(tally);
  }

  void describe(Predictions predictions, Result& result) const override {
    EvalRecord& evaluation = *result.evaluation;
    const int class_count = class_count_of(predictions.front());
    TopK all;
    std::map<int, TopK> classes;
    std::map<std::pair<int, int>, std::int64_t> confusions;
    evaluation.right.emplace();
    for (const Prediction& each : predictions) {
      *evaluation.right += right(each) ? '1' : '0';
      const std::vector<int>& truth = truth_.of(each.sample);
      classes[truth.front()].add(classes_of(each), truth);
      if (!all.add(classes_of(each), truth) && !classes_of(each).empty())
        ++confusions[{truth.front(), classes_of(each).front()}];
    }
    result.metrics = top_k_metrics(all);
    for (int k = 1; k <= kTopK; ++k) {
      const auto interval = all.accuracy(k).interval;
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
    return !classes_of(each).empty() &&
           std::ranges::count(truth_.of(each.sample), classes_of(each).front() - shift) > 0;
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
    const double chance = std::max(1.0 / class_count_of(first), 0.03);
    if (predictions.size() < kFewestImages || interval->low > chance) return std::nullopt;
    const std::string hint = "accuracy is near that of guessing; ";
    for (const int shift : {-1, 1}) {
      const Estimate shifted = top_1(predictions, shift);
      if (shifted.interval->low <= std::max(interval->high, chance)) continue;
      return hint + fmt::format("the labels are off by one: --label-offset {} gives a top-1 of {:.1f}%",
                                *first.label_offset + shift, 100 * shifted.value);
    }
    if (std::ranges::all_of(predictions,
                            [&](const Prediction& each) { return classes_of(each) == classes_of(first); })) {
      return hint + "every image got the same answer, so the input's range is likely wrong; try --check-preprocess";
    }
    return hint + "check that the truth follows the images' order and the model's classes, or try --check-preprocess";
  }

  ClassTruth truth_;
};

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

// MLTS's TopK, on a suite's dataset. Each sample brings its truth.
class TopKEvaluator : public Scorer {
 public:
  explicit TopKEvaluator(const EvaluatorOptions& options) : expected_(options.expected_top_1) {}

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int /*shift*/) const override {
    const auto& truth = std::any_cast<const SuiteTruth&>(sample.detail);
    const std::vector<double> scores = real_values(outputs.at(0));
    if (truth.class_count > scores.size()) {
      throw bad_input(fmt::format("labels: it has {} lines, and the model has {} classes; is one of them a title?",
                                  truth.class_count, scores.size()));
    }
    return {sample.index, Answer{best_classes(scores), truth.classes}};
  }

  Metrics metrics(Predictions predictions) const override {
    TopK tally;
    for (const Prediction& each : predictions) tally.add(each.as<Answer>().best, each.as<Answer>().right);
    return top_k_metrics(tally);
  }

  std::vector<std::string> problems(const Metrics& metrics) const override {
    constexpr double kAllowance = 0.05;
    const double top_1 = metrics.at("top_1");
    if (!expected_ || top_1 >= *expected_ - kAllowance - 1e-12) return {};
    return {fmt::format("top_1 is {:.3f}, more than {} below the expected {:g}", top_1, kAllowance, *expected_)};
  }

 private:
  struct Answer {
    std::vector<int> best;
    std::vector<int> right;
  };

  std::optional<double> expected_;
};

const Registration<TaskKind> kClassify({.metrics = {"top_1", "top_2", "top_3", "top_4", "top_5"},
                                        .id = VisionTask::classify,
                                        .make_task = classification_task,
                                        .counted = "images",
                                        .metrics_have_intervals = true,
                                        .class_name = "TopK",
                                        .make_scorer = [](const EvaluatorOptions& options) -> std::unique_ptr<Scorer> {
                                          return std::make_unique<TopKEvaluator>(options);
                                        },
                                        .needs_dataset = true,
                                        .shown_in_suites = {"top_1", "top_5"}});

}  // namespace
}  // namespace nndyno

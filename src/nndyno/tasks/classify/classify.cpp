#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/metrics/likeness.h"
#include "nndyno/metrics/macro_f1.h"
#include "nndyno/metrics/top_k.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/tasks/blank_outputs.h"
#include "nndyno/tasks/classify/labelled.h"
#include "nndyno/result/doubts.h"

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
    if (is_one_row(outputs[i].info.shape) && element_size(outputs[i].info.dtype) > 0) rows.push_back(i);
  }
  if (rows.empty()) {
    throw bad_input(fmt::format("the model's output is {}, not one score for each class; is --task right?",
                                outputs.empty() ? "missing" : type_text(outputs.front().info)));
  }
  if (rows.size() == 1) return rows.front();
  const auto likeness = [&](std::size_t i) { return likeness_to_scores(outputs[i].info, truth); };
  std::ranges::stable_sort(rows, std::greater(), likeness);
  if (likeness(rows[0]) == likeness(rows[1])) {
    throw bad_input(fmt::format("the outputs '{}' and '{}' could both be the scores; say which with --output-name",
                                outputs[rows[0]].info.name, outputs[rows[1]].info.name));
  }
  return rows.front();
}

// What a model made of one sample. It is small enough to lie within a Prediction.
struct Ranking {
  std::int32_t best = 0;                  // counted as the truth counts
  std::uint32_t class_count : 28 = 0;     // the model's
  std::uint32_t right_place : 3 = kTopK;  // among its best classes
  std::uint32_t answered : 1 = 0;
};

std::optional<int> best_of(const Prediction& prediction) {
  const auto& ranking = prediction.as<Ranking>();
  return ranking.answered != 0 ? std::optional(ranking.best) : std::nullopt;
}

int class_count_of(const Prediction& prediction) { return static_cast<int>(prediction.as<Ranking>().class_count); }
int right_place_of(const Prediction& prediction) { return static_cast<int>(prediction.as<Ranking>().right_place); }

// Logits are turned into shares.
float share_of_class(const std::vector<double>& scores, int number, bool quantized) {
  if (number < 0 || number >= std::ssize(scores)) return 0;
  if (are_probabilities(scores, quantized ? 0.5 : 0.02)) return static_cast<float>(scores[number]);
  const double share = std::exp(log_probabilities(scores, false, 0)[number]);
  return std::isnan(share) ? 0 : static_cast<float>(share);
}

Metrics top_k_metrics(const TopK& tally) {
  Metrics shares;
  for (int k = 1; k <= kTopK; ++k) shares[fmt::format("top_{}", k)] = tally.accuracy(k).value;
  return shares;
}

// `Labelled` gives the samples and their truth.
template <class Labelled>
class Classification final : public Labelled {
 public:
  using Labelled::Labelled;

  bool has_truth() const override { return !truth().empty(); }

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int shift) const override {
    const std::size_t output = scores_among(outputs, truth());
    const std::vector<double> scores = real_values(outputs[output]);
    const int offset = truth().offset(static_cast<int>(scores.size())) + shift;
    Prediction prediction{.sample = sample.index, .label_offset = offset};
    if (outputs.size() > 1) prediction.output = output;
    std::vector<int> best = best_classes(scores);
    for (int& each : best) each -= offset;
    Ranking ranking{.best = best.empty() ? 0 : best.front(),
                    .class_count = static_cast<std::uint32_t>(scores.size()),
                    .answered = !best.empty()};
    if (has_truth()) {
      const std::vector<int>& classes = truth().of(sample.index);
      if (const auto found = std::ranges::find_first_of(best, classes); found != best.end())
        ranking.right_place = found - best.begin();
      if (ranking.right_place > 0)
        prediction.merit =
            share_of_class(scores, classes.front() + offset, outputs[output].info.quantization.has_value());
    }
    prediction.answer = ranking;
    return prediction;
  }

  bool agree(const Prediction& a, const Prediction& b) const override { return best_of(a) && best_of(a) == best_of(b); }

  std::string text_of(const Prediction& prediction) const override {
    return best_of(prediction) ? truth().name(*best_of(prediction), class_count_of(prediction)) : "nothing";
  }

  std::optional<std::string> truth_of(const Prediction& prediction) const override {
    return truth().name(truth().of(prediction.sample).front(), class_count_of(prediction));
  }

  Metrics metrics(Predictions predictions) const override {
    TopK tally;
    for (const Prediction& each : predictions) tally.add(right_place_of(each));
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
      const int number = truth().of(each.sample).front();
      classes[number].add(right_place_of(each));
      if (!all.add(right_place_of(each)) && best_of(each)) ++confusions[{number, *best_of(each)}];
    }
    result.metrics = top_k_metrics(all);
    add_macro_f1(predictions, result);
    add_worst(predictions.first(evaluation.reached), evaluation);
    for (int k = 1; k <= kTopK; ++k) {
      const auto interval = all.accuracy(k).interval;
      evaluation.intervals[fmt::format("top_{}", k)] = {interval->low, interval->high};
    }
    for (const auto& [number, tally] : classes) {
      evaluation.classes.push_back({truth().name(number, class_count), tally.count(), tally.accuracy(1).value});
    }
    std::ranges::stable_sort(evaluation.classes, {},
                             [](const auto& each) { return std::pair(each.value, -each.count); });
    for (const auto& [pair, count] : confusions) {
      evaluation.confusions.push_back(
          {truth().name(pair.first, class_count), truth().name(pair.second, class_count), count});
    }
    constexpr std::size_t kConfusionsKept = 50;
    std::ranges::stable_sort(evaluation.confusions, std::greater(), &Confusion::count);
    evaluation.confusions.resize(std::min(evaluation.confusions.size(), kConfusionsKept));
    const auto hint = chance_hint(predictions.first(evaluation.reached));
    const auto doubt = truth().doubt(class_count);
    if (hint) result.warnings.push_back({Doubt::chance_level, *hint});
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
  const ClassTruth& truth() const { return *this->truth_; }

  bool right(const Prediction& each, int shift = 0) const {
    return best_of(each) && std::ranges::count(truth().of(each.sample), *best_of(each) - shift) > 0;
  }

  void add_macro_f1(Predictions predictions, Result& result) const {
    const std::size_t groups = std::min<std::size_t>(20, predictions.size());
    const auto without = [&](std::size_t group) {
      MacroF1 f1;
      for (std::size_t i = 0; i < predictions.size(); ++i) {
        const Prediction& each = predictions[i];
        if (i % groups != group) f1.add(right(each) ? *best_of(each) : truth().of(each.sample).front(), best_of(each));
      }
      return f1.value();
    };
    const double value = (*result.metrics)["macro_f1"] = without(groups);
    std::vector<double> others(groups);
    for (std::size_t group = 0; group < groups; ++group) others[group] = without(group);
    const auto bounds = jackknife_interval(value, others, 0.95);
    if (!bounds) return;
    // With few mistakes, or none, a jackknife sees too little spread.
    const auto count = std::ssize(predictions);
    const auto least = *proportion(std::llround(value * static_cast<double>(count)), count).interval;
    result.evaluation->intervals["macro_f1"] = {std::clamp(bounds->low, 0.0, least.low),
                                                std::clamp(bounds->high, least.high, 1.0)};
  }

  void add_worst(Predictions predictions, EvalRecord& evaluation) const {
    constexpr std::size_t kKept = 20;
    std::multimap<float, const Prediction*> worst;
    for (const Prediction& each : predictions) {
      if (!right(each)) worst.emplace(each.merit, &each);
      if (worst.size() > kKept) worst.erase(std::prev(worst.end()));
    }
    if (!worst.empty()) evaluation.worst = {"share for the truth"};
    for (const auto& [share, each] : worst)
      evaluation.worst->samples.push_back({this->sample_name(each->sample), share, truth_of(*each), text_of(*each)});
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
    if (std::ranges::all_of(predictions, [&](const Prediction& each) { return best_of(each) == best_of(first); })) {
      return hint +
             (kImages ? "every image got the same answer, so the input's range is likely wrong; try --check-preprocess"
                      : "every sample got the same answer, so it is likely not prepared as the model expects");
    }
    return hint +
           (kImages
                ? "check that the truth follows the images' order and the model's classes, or try --check-preprocess"
                : "check that the truth follows the samples' order and the model's classes");
  }

  static constexpr bool kImages = std::is_same_v<Labelled, LabelledImageTask>;
};

std::unique_ptr<Task> classification_task(const EvalOptions& options, const FirstModel& first) {
  if (!options.images.empty()) return std::make_unique<Classification<LabelledImageTask>>(options);
  return std::make_unique<Classification<LabelledSampleTask>>(options, first);
}

// MLTS's TopK, on a suite's dataset. Each sample brings its truth.
class TopKEvaluator : public Scorer {
 public:
  explicit TopKEvaluator(const EvaluatorOptions& options) : expected_(options.expected_top_1) {}

  Prediction read(const std::vector<Tensor>& outputs, const Sample& sample, int /*shift*/) const override {
    const auto& truth = std::any_cast<const SuiteTruth&>(sample.detail);
    if (is_blank(outputs.at(0))) throw Error(ErrorKind::failed, "its scores are all NaN or infinity");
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

const Registration<TaskKind> kClassify({.metrics = {"top_1", "top_2", "top_3", "top_4", "top_5", "macro_f1"},
                                        .id = VisionTask::classify,
                                        .make_task = classification_task,
                                        .metrics_have_intervals = true,
                                        .any_samples = true,
                                        .class_name = "TopK",
                                        .make_scorer = [](const EvaluatorOptions& options) -> std::unique_ptr<Scorer> {
                                          return std::make_unique<TopKEvaluator>(options);
                                        },
                                        .needs_dataset = true,
                                        .shown_in_suites = {"top_1", "top_5"}});

}  // namespace
}  // namespace nndyno

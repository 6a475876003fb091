#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/metrics/macro_f1.h"
#include "nndyno/metrics/similarity.h"
#include "nndyno/metrics/top_k.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/tasks/classify/labelled.h"
#include "nndyno/tasks/image/ovic.h"
#include "nndyno/tasks/predictions.h"

namespace nndyno {
namespace {

bool is_one_row(const Shape& shape) {
  return std::ranges::count_if(shape, [](std::int64_t length) { return length != 1; }) == 1;
}

// The greater, the likelier that a row holds the scores, and not features or the best classes' indices.
auto fit_as_scores(const TensorInfo& info, const ClassTruth& truth) {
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
  for (std::size_t i = 0, of_several = rows.size(); i < outputs.size() && of_several == 0; ++i) {
    const TensorInfo& info = outputs[i].info;
    if (element_count(info.shape) == 1 && (is_float(info.dtype) || info.quantization)) rows.push_back(i);
  }
  if (rows.empty()) {
    throw bad_input(fmt::format("the model's output is {}, not one score for each class; is --task right?",
                                outputs.empty() ? "missing" : type_text(outputs.front().info)));
  }
  if (rows.size() == 1) return rows.front();
  const auto fit = [&](std::size_t i) { return fit_as_scores(outputs[i].info, truth); };
  std::ranges::stable_sort(rows, std::greater(), fit);
  if (fit(rows[0]) == fit(rows[1])) {
    throw bad_input(fmt::format("the outputs '{}' and '{}' could both be the scores; say which with --output-name",
                                outputs[rows[0]].info.name, outputs[rows[1]].info.name));
  }
  return rows.front();
}

// Minus infinity is a fair way to rule a class out.
bool are_spoilt(const std::vector<double>& scores) {
  return std::ranges::any_of(scores, [](double score) { return std::isnan(score) || score > DBL_MAX; });
}

// What a model made of one sample. It is small enough to lie within a Prediction.
struct Ranking {
  std::int32_t best = 0;                  // counted as the truth counts
  std::uint32_t class_count : 26 = 0;     // the model's
  std::uint32_t right_place : 3 = kTopK;  // among its best classes
  std::uint32_t answered : 1 = 0;
  std::uint32_t lone : 1 = 0;   // one score, for the second of two classes; the prediction's merit is that score
  std::uint32_t logit : 1 = 0;  // and it is no share
};

using Ranked = Prediction<Ranking>;
using Rankings = std::span<const Ranked>;

std::optional<int> best_of(const Ranked& one) {
  return one.answer.answered != 0 ? std::optional(one.answer.best) : std::nullopt;
}

int class_count_of(const Ranked& one) { return static_cast<int>(one.answer.class_count); }
int right_place_of(const Ranked& one) { return static_cast<int>(one.answer.right_place); }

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

class Classification final : public PredictingTask<Classification> {
 public:
  using Content = Ranking;

  explicit Classification(const Assignment& assignment)
      : PredictingTask(assignment, images_to_classify(assignment.options)) {
    const EvalOptions& given = options();
    require(!given.truth || !given.label_column, "give --truth or --label-column, not both");
    ClassList classes = given.labels ? ClassList{read_labels(*given.labels), *given.labels} : ClassList();
    auto [spelt, places] = label_samples(source().lead(), given, classes.labels, left_out_, warnings_);
    require(!given.label_offset || !spelt.places.empty(),
            "--label-offset needs a truth; give --truth, or a folder for each class");
    if (!given.labels && first_model() != nullptr) classes = classes_of_model(facts_of(*first_model()), spelt);
    places_ = std::move(places);
    const Labels listed = given.labels ? Labels() : classes.labels;
    truth_.emplace(spelt, given.truth.value_or(given.inputs.files.front().path),
                   !given.truth && source().lead().labels_are_folders(), std::move(classes), given.label_offset);
    if (!given.labels && !given.label_offset && truth().by_name()) match_names(listed, spelt);
  }

  bool has_truth() const override { return !truth().empty(); }

  std::optional<Preprocess> usual_preprocess(const ImageFrame& /*frame*/, const std::vector<Tensor>& /*inputs*/,
                                             ModelSubject& /*subject*/) const override {
    return options().ovic ? std::optional(preprocess_preset("ovic")) : std::nullopt;
  }

  auto spoilt(const std::vector<Tensor>& outputs) const {
    if (options().ovic && ovic_classifier_problem(infos_of(outputs))) return outputs.end();
    const auto scores = outputs.begin() + static_cast<std::ptrdiff_t>(scores_among(outputs, truth()));
    return is_float(scores->info.dtype) && are_spoilt(real_values(*scores)) ? scores : outputs.end();
  }

  // Lone scores are shares, until one that lies outside 0 to 1 shows that all are logits.
  void revise(std::vector<Ranked>& all) const {
    if (all.back().answer.lone == 0) return;
    const bool known = all.size() > 1 && all[all.size() - 2].answer.logit != 0;
    const bool logits = known || all.back().merit < -0.001 || all.back().merit > 1.001;
    for (Ranked& each : std::span(all).last(logits && !known ? all.size() : 1)) {
      each.answer.logit = logits ? 1 : 0;
      each.answer.best = (each.merit > (logits ? 0 : 0.5) ? 1 : 0) - *each.label_offset;
      if (has_truth() && each.answer.answered != 0) each.answer.right_place = right(each) ? 0 : 1;
    }
  }

  Ranked read(const Answer& answer, int shift, const Ranked* /*first*/) const {
    const Sample& sample = answer.sample;
    const std::vector<Tensor>& outputs = answer.outputs;
    if (const auto breach = options().ovic ? ovic_classifier_problem(infos_of(outputs)) : std::nullopt)
      throw FailedCheck(*breach);
    const std::size_t output = scores_among(outputs, truth());
    const std::vector<double> scores = real_values(outputs[output]);
    const int offset = truth().offset(std::max(static_cast<int>(scores.size()), 2)) + shift;
    Ranked prediction{.sample = sample.index, .label_offset = offset};
    if (outputs.size() > 1) prediction.output = output;
    if (scores.size() == 1) {
      prediction.merit = static_cast<float>(scores.front());
      prediction.answer = {.class_count = 2, .answered = !std::isnan(scores.front()), .lone = 1};
      return prediction;
    }
    const std::vector<int>& places = places_of(answer.job);
    std::vector<int> best = best_classes(scores);
    for (int& each : best) each = std::cmp_less(each, places.size()) ? places[each] - shift : each - offset;
    Ranking ranking{.best = best.empty() ? 0 : best.front(),
                    .class_count = static_cast<std::uint32_t>(scores.size()),
                    .answered = !best.empty()};
    if (has_truth()) {
      const std::vector<int>& classes = classes_of(sample.index);
      if (const auto found = std::ranges::find_first_of(best, classes); found != best.end())
        ranking.right_place = found - best.begin();
      const auto own = places.empty()
                           ? classes.front() + offset
                           : static_cast<int>(std::ranges::find(places, classes.front() + shift) - places.begin());
      if (ranking.right_place > 0)
        prediction.merit = share_of_class(scores, own, outputs[output].info.quantization.has_value());
    }
    prediction.answer = ranking;
    return prediction;
  }

  bool agree(const Ranked& a, const Ranked& b) const { return best_of(a) && best_of(a) == best_of(b); }

  std::string text_of(const Ranked& prediction) const {
    return best_of(prediction) ? truth().name(*best_of(prediction), class_count_of(prediction)) : "nothing";
  }

  std::optional<std::string> truth_of(const Ranked& prediction) const {
    return truth().name(classes_of(prediction.sample).front(), class_count_of(prediction));
  }

  double figure(Rankings predictions) const { return top_1(predictions, 0).value; }

  void describe(Rankings /*reached*/, Rankings predictions, Result& result) const {
    if (!has_truth()) return;
    EvalRecord& evaluation = *result.evaluation;
    const int class_count = class_count_of(predictions.front());
    TopK all;
    std::map<int, TopK> classes;
    std::map<std::pair<int, int>, std::int64_t> confusions;
    evaluation.right.emplace();
    for (const Ranked& each : predictions) {
      *evaluation.right += right(each) ? '1' : '0';
      const int number = classes_of(each.sample).front();
      classes[number].add(right_place_of(each));
      if (!all.add(right_place_of(each)) && best_of(each)) ++confusions[{number, *best_of(each)}];
    }
    result.metrics = top_k_metrics(all);
    add_macro_f1(predictions, result);
    add_worst(predictions.first(evaluation.reached), evaluation);
    for (int k = 1; k <= kTopK; ++k) evaluation.intervals[fmt::format("top_{}", k)] = *all.accuracy(k).interval;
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

  AccuracyComparison compare(Rankings baseline, Rankings other, double level) const {
    PairedOutcomes outcomes{.trials = std::ssize(other)};
    for (std::size_t i = 0; i < other.size(); ++i) {
      if (right(baseline[i]) != right(other[i])) ++(right(other[i]) ? outcomes.gained : outcomes.lost);
    }
    const auto [difference, interval] = paired_difference(outcomes);
    const double p_value = paired_p_value(outcomes);
    const auto direction = difference > 0 ? AccuracyVerdict::better : AccuracyVerdict::worse;
    return {.difference = difference,
            .interval = interval,
            .p_value = p_value,
            .verdict = p_value < level ? direction : AccuracyVerdict::inconclusive,
            .gained = outcomes.gained,
            .lost = outcomes.lost};
  }

 private:
  const ClassTruth& truth() const { return *truth_; }

  // The truth is numbered by the first model's names, and each other model may order its own in another way.
  void match_names(const Labels& listed, const SpeltLabels& spelt) {
    const Labels sorted = [&] {
      const std::set<std::string> names(spelt.distinct.begin(), spelt.distinct.end());
      return Labels({names.begin(), names.end()});
    }();
    for (const Job& job : jobs()) {
      if (job.model->error || &job == first_model()) continue;
      const ModelFacts facts = facts_of(job).alone();
      const Labels own = listed.size() > 0 ? Labels(facts.class_names()) : classes_of_model(facts, spelt).labels;
      if (own.size() < 2) continue;
      const auto lacking =
          std::ranges::find_if(spelt.distinct, [&](const auto& label) { return own.classes_named(label).empty(); });
      if (lacking != spelt.distinct.end()) {
        throw bad_input(
            fmt::format("the truth's '{:.80}' is not among the classes that the files of {} name; to read all "
                        "models by one list, give --labels",
                        *lacking, job.model->name));
      }
      places_by_model_[job.model.get()] = places_among(own, listed.size() > 0 ? listed : sorted);
    }
  }

  // Empty where the model's classes are in the truth's order.
  const std::vector<int>& places_of(const Job& job) const {
    static const std::vector<int> kSame;
    const auto found = places_by_model_.find(job.model.get());
    return found == places_by_model_.end() ? kSame : found->second;
  }

  const std::vector<int>& classes_of(std::int32_t sample) const {
    return truth().of(places_.empty() ? sample : std::ranges::lower_bound(places_, sample) - places_.begin());
  }

  bool right(const Ranked& each, int shift = 0) const {
    return best_of(each) && std::ranges::count(classes_of(each.sample), *best_of(each) - shift) > 0;
  }

  void add_macro_f1(Rankings predictions, Result& result) const {
    const std::size_t groups = std::min<std::size_t>(20, predictions.size());
    const auto without = [&](std::size_t group) {
      MacroF1 f1;
      for (std::size_t i = 0; i < predictions.size(); ++i) {
        const Ranked& each = predictions[i];
        if (i % groups != group) f1.add(right(each) ? *best_of(each) : classes_of(each.sample).front(), best_of(each));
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

  // Of a wrong answer.
  static float share_for_truth(const Ranked& each) {
    if (each.answer.lone == 0) return each.merit;
    const float share = each.answer.logit != 0 ? 1 / (1 + std::exp(-each.merit)) : each.merit;
    return std::isnan(share) ? 0 : std::min(share, 1 - share);
  }

  void add_worst(Rankings predictions, EvalRecord& evaluation) const {
    constexpr std::size_t kKept = 20;
    std::multimap<float, const Ranked*> worst;
    for (const Ranked& each : predictions) {
      if (!right(each)) worst.emplace(share_for_truth(each), &each);
      if (worst.size() > kKept) worst.erase(std::prev(worst.end()));
    }
    if (!worst.empty()) evaluation.worst = {"share for the truth"};
    for (const auto& [share, each] : worst)
      evaluation.worst->samples.push_back({caption(each->sample), share, truth_of(*each), text_of(*each)});
  }

  Estimate top_1(Rankings predictions, int shift) const {
    const auto hits = std::ranges::count_if(predictions, [&](const Ranked& each) { return right(each, shift); });
    return proportion(hits, std::ssize(predictions));
  }

  std::optional<std::string> chance_hint(Rankings predictions) const {
    constexpr std::size_t kFewestImages = 10;
    const Ranked& first = predictions.front();
    const auto [value, interval] = top_1(predictions, 0);
    // Neighbouring classes are alike, so labels that are off by one still score a few percent.
    const double chance = std::max(1.0 / class_count_of(first), 0.03);
    if (predictions.size() < kFewestImages || interval->low > chance) return std::nullopt;
    const bool below = interval->high < 1.0 / class_count_of(first);
    const std::string hint = fmt::format("accuracy is {} that of guessing; ", below ? "well below" : "near");
    for (const int shift : {-1, 1}) {
      const Estimate shifted = top_1(predictions, shift);
      if (shifted.interval->low <= std::max(interval->high, chance)) continue;
      return hint + fmt::format("the labels are off by one: --label-offset {} gives a top-1 of {:.1f}%",
                                *first.label_offset + shift, 100 * shifted.value);
    }
    if (std::ranges::all_of(predictions, [&](const Ranked& each) { return best_of(each) == best_of(first); })) {
      return hint +
             (source().kind() == SampleKind::images
                  ? "every image got the same answer, so the input's range is likely wrong; try --check-preprocess"
                  : "every sample got the same answer, so it is likely not prepared as the model expects");
    }
    if (below)
      return hint + "the truth's classes are likely in another order than the model's; name the model's with --labels";
    return hint +
           (source().kind() == SampleKind::images
                ? "check that the truth follows the images' order and the model's classes, or try --check-preprocess"
                : "check that the truth follows the samples' order and the model's classes");
  }

  std::optional<ClassTruth> truth_;
  std::map<const Model*, std::vector<int>> places_by_model_;
};

// MLTS's TopK, on a suite's dataset. Each sample brings its truth.
class TopKEvaluator : public Evaluator {
 public:
  explicit TopKEvaluator(const EvaluatorOptions& options) : expected_(options.expected_top_1) {}

  void add(const Answer& answer, const Answer* /*first*/) override {
    const auto& truth = std::get<Classes>(*answer.sample.truth);
    if (is_blank(answer.outputs.at(0))) throw Error(ErrorKind::failed, "its scores are all NaN or infinity");
    const std::vector<double> scores = real_values(answer.outputs.at(0));
    if (are_spoilt(scores)) throw Error(ErrorKind::failed, "one of its scores is NaN or infinity");
    require(truth.count <= scores.size(),
            fmt::format("labels: it has {} lines, and the model has {} classes; is one of them a title?", truth.count,
                        scores.size()));
    tally_.add(best_classes(scores), truth.right);
  }

  void describe(Result& result) const override { result.metrics = top_k_metrics(tally_); }

  std::vector<std::string> problems(const Metrics& metrics) const override {
    constexpr double kAllowance = 0.05;
    const double top_1 = metrics.at("top_1");
    if (!expected_ || top_1 >= *expected_ - kAllowance - 1e-12) return {};
    return {fmt::format("top_1 is {:.3f}, more than {} below the expected {:g}", top_1, kAllowance, *expected_)};
  }

 private:
  std::optional<double> expected_;
  TopK tally_;
};

const std::vector<std::string> kClassFigures{"top_1", "top_2", "top_3", "top_4", "top_5", "macro_f1"};

const Registration<TaskKind> kClassify({.name = "classify",
                                        .metrics = kClassFigures,
                                        .make = make_task<Classification>,
                                        .flags = {"--label-column"},
                                        .metrics_have_intervals = true});

const Registration<EvaluatorKind> kTopKEvaluator(
    {.class_name = "TopK",
     .shown = {"top_1", "top_5"},
     .make = [](const EvaluatorOptions& options) -> std::unique_ptr<Evaluator> {
       return std::make_unique<TopKEvaluator>(options);
     },
     .needs_dataset = true});

}  // namespace
}  // namespace nndyno

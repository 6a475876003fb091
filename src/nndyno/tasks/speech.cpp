// MLTS's evaluators for speech, which hold each sequence against its golden outputs and report the worst.
#include "nndyno/metrics/speech.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

struct SequenceMetric {
  const char* key;
  double (*of)(const Sequence& actual, const Sequence& expected);
  double limit;
};

class SequenceScorer : public Evaluator {
 public:
  SequenceScorer(const EvaluatorOptions& options, std::vector<SequenceMetric> metrics,
                 std::optional<std::size_t> step_size = std::nullopt)
      : options_(options), metrics_(std::move(metrics)), step_size_(step_size) {
    if (!options.mean_and_deviation) return;
    const FileBytes file(*options.mean_and_deviation);
    mean_and_deviation_.resize(file.bytes().size() / sizeof(float));
    read_numbers(DType::float32, file.bytes(), 0, mean_and_deviation_);
  }

  void add(const Answer& answer, const Answer* /*first*/) override {
    const Sequence actual = features_of(answer.outputs);
    const Sequence expected = features_of(std::get<std::vector<Tensor>>(*answer.sample.truth));
    for (const SequenceMetric& metric : metrics_) {
      const double value = metric.of(actual, expected);
      if (double& so_far = worst_[metric.key]; std::isnan(value) || value > so_far) so_far = value;
    }
  }

  void describe(Result& result) const override { result.metrics = worst_; }

  std::vector<std::string> problems(const Metrics& worst) const override {
    std::vector<std::string> problems;
    for (const auto& [key, value] : worst) {
      const double limit = std::ranges::find(metrics_, key, &SequenceMetric::key)->limit;
      if (std::isnan(value) || value > limit)
        problems.push_back(fmt::format("{} is {:.4g}, and its limit is {:g}", key, value, limit));
    }
    return problems;
  }

 private:
  Sequence features_of(const std::vector<Tensor>& steps) const {
    Sequence sequence;
    for (const Tensor& step : steps) {
      std::vector<double>& values = sequence.emplace_back(real_values(step));
      if (values.size() != step_size_.value_or(values.size())) {
        throw bad_input(fmt::format("{} needs {} values a step, and the first output has {}", options_.class_name,
                                    *step_size_, values.size()));
      }
      if (!options_.mean_and_deviation) continue;
      if (mean_and_deviation_.size() != 2 * values.size()) {
        throw bad_input(fmt::format("{} has {} pairs of mean and deviation, and the first output has {} values",
                                    options_.mean_and_deviation->string(), mean_and_deviation_.size() / 2,
                                    values.size()));
      }
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = values[i] * mean_and_deviation_[2 * i + 1] + mean_and_deviation_[2 * i];
    }
    return sequence;
  }

  Metrics worst_;
  EvaluatorOptions options_;
  std::vector<SequenceMetric> metrics_;
  std::optional<std::size_t> step_size_;
  std::vector<double> mean_and_deviation_;
};

constexpr SequenceMetric kDistortion{"max_mel_cep_distortion", mel_cep_distortion, 4};
constexpr SequenceMetric kPitchError{"max_log_f0_error", log_f0_error, 0.01};
constexpr SequenceMetric kPhoneErrors{"max_phone_error_rate", phone_error_rate, 5};

const Registration<EvaluatorKind> kSynthesis(
    {.class_name = "MelCepLogF0",
     .shown = {kDistortion.key, kPitchError.key},
     .make = [](const EvaluatorOptions& options) -> std::unique_ptr<Evaluator> {
       return std::make_unique<SequenceScorer>(options, std::vector{kDistortion, kPitchError}, kSpeechStepSize);
     }});

const Registration<EvaluatorKind> kRecognition(
    {.class_name = "PhoneErrorRate",
     .shown = {kPhoneErrors.key},
     .make = [](const EvaluatorOptions& options) -> std::unique_ptr<Evaluator> {
       return std::make_unique<SequenceScorer>(options, std::vector{kPhoneErrors});
     }});

}  // namespace
}  // namespace nndyno

#include "nndyno/measure/suite/evaluate.h"

#include <fmt/format.h>

#include <cmath>

namespace nndyno::suites {
namespace {

constexpr double kTopOneAllowance = 0.05;
constexpr const char* kDistortion = "max_mel_cep_distortion";
constexpr const char* kPitchError = "max_log_f0_error";
constexpr const char* kPhoneErrors = "max_phone_error_rate";

const std::map<std::string, double> kLimits{{kDistortion, 4}, {kPitchError, 0.01}, {kPhoneErrors, 5}};

}  // namespace

Evaluation::Evaluation(const Evaluator& evaluator) : evaluator_(evaluator) {
  if (!evaluator.mean_and_deviation) return;
  const FileBytes file(*evaluator.mean_and_deviation);
  mean_and_deviation_.resize(file.bytes().size() / sizeof(float));
  read_numbers(DType::float32, file.bytes(), 0, mean_and_deviation_);
}

std::vector<double> Evaluation::features_of(const Tensor& tensor) const {
  std::vector<double> values = real_values(tensor);
  if (evaluator_.kind == EvaluatorKind::MelCepLogF0 && values.size() != kSpeechStepSize) {
    throw bad_input(
        fmt::format("MelCepLogF0 needs {} values a step, and the first output has {}", kSpeechStepSize, values.size()));
  }
  if (!evaluator_.mean_and_deviation) return values;
  if (mean_and_deviation_.size() != 2 * values.size()) {
    throw bad_input(fmt::format("{} has {} pairs of mean and deviation, and the first output has {} values",
                                evaluator_.mean_and_deviation->string(), mean_and_deviation_.size() / 2,
                                values.size()));
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = values[i] * mean_and_deviation_[2 * i + 1] + mean_and_deviation_[2 * i];
  return values;
}

void Evaluation::add_step(const Match& first_output) {
  if (first_output.error.mismatch) return;  // the golden check reports it
  actual_.push_back(features_of(*first_output.actual));
  expected_.push_back(features_of(first_output.expected));
}

void Evaluation::end_sequence() {
  if (actual_.empty()) return;
  if (evaluator_.kind == EvaluatorKind::MelCepLogF0) {
    keep_worst(kDistortion, mel_cep_distortion(actual_, expected_));
    keep_worst(kPitchError, log_f0_error(actual_, expected_));
  } else {
    keep_worst(kPhoneErrors, phone_error_rate(actual_, expected_));
  }
  actual_.clear();
  expected_.clear();
}

void Evaluation::keep_worst(const std::string& key, double value) {
  double& worst = worst_[key];
  if (std::isnan(value) || value > worst) worst = value;
}

void Evaluation::add_image(const Tensor& scores, const Example& example) {
  if (example.class_count > number_count(scores.info)) {
    throw bad_input(fmt::format("labels: it has {} lines, and the model has {} classes; is one of them a title?",
                                example.class_count, number_count(scores.info)));
  }
  top_k_.add(best_classes(real_values(scores)), example.classes);
}

std::map<std::string, double> Evaluation::metrics() const {
  if (evaluator_.kind != EvaluatorKind::TopK) return worst_;
  std::map<std::string, double> shares;
  for (int k = 1; k <= kTopK; ++k) shares[fmt::format("top_{}", k)] = top_k_.accuracy(k).value;
  return shares;
}

std::vector<std::string> Evaluation::problems() const {
  std::vector<std::string> problems;
  for (const auto& [key, value] : worst_) {
    if (std::isnan(value) || value > kLimits.at(key))
      problems.push_back(fmt::format("{} is {:.4g}, and its limit is {:g}", key, value, kLimits.at(key)));
  }
  const auto expected = evaluator_.expected_top_1;
  if (evaluator_.kind == EvaluatorKind::TopK && expected &&
      top_k_.accuracy(1).value < *expected - kTopOneAllowance - 1e-12) {
    problems.push_back(fmt::format("top_1 is {:.3f}, more than {} below the expected {:g}", top_k_.accuracy(1).value,
                                   kTopOneAllowance, *expected));
  }
  return problems;
}

}  // namespace nndyno::suites

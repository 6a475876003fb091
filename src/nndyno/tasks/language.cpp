#include "nndyno/tasks/language.h"

#include <algorithm>
#include <cmath>

#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// It has no Task, since its samples are not runs: measure/eval/language.cpp drives it.
const Registration<TaskKind> kLanguage({.metrics = {"perplexity", "perplexity_ratio", "kl", "agreement", "tokens"},
                                        .accuracy = "agreement",
                                        .drop_ratio = "perplexity_ratio",
                                        .id = VisionTask::lm,
                                        .metrics_have_intervals = true,
                                        .any_samples = true});

}  // namespace

void LanguageTally::add(const NextToken& ours, const NextToken* first, std::int64_t token) {
  ++tokens_;
  ++window_.tokens;
  window_.surprise += ours.surprise(token);
  if (first == nullptr) return;
  ++compared_;
  window_.excess += ours.surprise(token) - first->surprise(token);
  window_.divergence += first->divergence_of(ours);
  if (ours.likeliest() == first->likeliest()) {
    ++window_.agreed;
  } else {
    ++flips_;
  }
}

void LanguageTally::end_window() {
  const Window window = std::exchange(window_, {});
  ++windows_;
  surprise_.add(window.surprise, window.tokens);
  excess_.add(window.excess, window.tokens);
  divergence_.add(window.divergence, window.tokens);
  agreement_.add(window.agreed, window.tokens);
}

void LanguageTally::describe(Result& result) const {
  EvalRecord& evaluation = result.evaluation.emplace(
      EvalRecord{.task = VisionTask::lm, .images = windows_, .reached = windows_, .ranked_by = "perplexity"});
  auto& metrics = result.metrics.emplace();
  const auto record = [&](const char* key, const GroupedMean& mean, auto shown) {
    const auto [value, interval] = mean.estimate();
    metrics[key] = shown(value);
    if (interval) evaluation.intervals[key] = {shown(interval->low), shown(interval->high)};
  };
  metrics["tokens"] = static_cast<double>(tokens_);
  record("perplexity", surprise_, [](double nats) { return std::exp(std::max(nats, 0.0)); });
  if (compared_ < tokens_) return;
  record("perplexity_ratio", excess_, [](double nats) { return std::exp(nats); });
  record("kl", divergence_, [](double nats) { return std::max(nats, 0.0); });
  record("agreement", agreement_, [](double share) { return std::clamp(share, 0.0, 1.0); });
  evaluation.comparison =
      AccuracyComparison{.images = windows_, .verdict = AccuracyVerdict::inconclusive, .flip_count = flips_};
  if (!evaluation.intervals.contains("perplexity_ratio")) return;
  constexpr double kRounding = 1e-5;  // what float32 alone does to it
  const auto [low, high] = evaluation.intervals.at("perplexity_ratio");
  if (low > 1 + kRounding) evaluation.comparison->verdict = AccuracyVerdict::worse;
  if (high < 1 - kRounding) evaluation.comparison->verdict = AccuracyVerdict::better;
}

}  // namespace nndyno

#include "nndyno/tasks/lm/perplexity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nndyno {

void Perplexity::add(const Answer& ours, const Answer* first) {
  windows_.resize(ours.sample.index + 1);
  Window& window = windows_.back();
  for (std::int64_t row = 0; const int token : std::get<Classes>(*ours.sample.truth).right) {
    ours_.read(ours.outputs.front(), row++);
    require(std::cmp_less(token, ours_.size()), fmt::format("it has no token {}", token));
    ++tokens_;
    ++window.tokens;
    window.surprise += ours_.surprise(token);
    if (first == nullptr || first == &ours) continue;
    theirs_.read(first->outputs.front(), row - 1);
    if (ours_.size() != theirs_.size())
      throw bad_input(fmt::format("it gives {} logits for a token and the first model {}; score it alone", ours_.size(),
                                  theirs_.size()));
    ++compared_;
    window.excess += ours_.surprise(token) - theirs_.surprise(token);
    window.divergence += theirs_.divergence_of(ours_);
    if (ours_.likeliest() == theirs_.likeliest()) {
      ++window.agreed;
    } else {
      ++flips_;
    }
  }
}

void Perplexity::describe(Result& result) const {
  EvalRecord& evaluation = *result.evaluation;
  evaluation.images = evaluation.reached = std::ssize(windows_);
  Metrics& metrics = *result.metrics;
  const auto record = [&](const char* key, double Window::* sum, auto shown) {
    GroupedMean mean;
    for (const Window& window : windows_) mean.add(window.*sum, window.tokens);
    const auto [value, interval] = mean.estimate();
    metrics[key] = shown(value);
    if (interval) evaluation.intervals[key] = {shown(interval->low), shown(interval->high)};
  };
  metrics["tokens"] = static_cast<double>(tokens_);
  record("perplexity", &Window::surprise, [](double nats) { return std::exp(std::max(nats, 0.0)); });
  if (compared_ < tokens_) return;
  record("perplexity_ratio", &Window::excess, [](double nats) { return std::exp(nats); });
  record("kl", &Window::divergence, [](double nats) { return std::max(nats, 0.0); });
  record("agreement", &Window::agreed, [](double share) { return std::clamp(share, 0.0, 1.0); });
  evaluation.comparison =
      AccuracyComparison{.images = evaluation.images, .verdict = AccuracyVerdict::inconclusive, .flip_count = flips_};
  if (!evaluation.intervals.contains("perplexity_ratio")) return;
  constexpr double kRounding = 1e-5;  // what float32 alone does to it
  const auto [low, high] = evaluation.intervals.at("perplexity_ratio");
  if (low > 1 + kRounding) evaluation.comparison->verdict = AccuracyVerdict::worse;
  if (high < 1 - kRounding) evaluation.comparison->verdict = AccuracyVerdict::better;
}

}  // namespace nndyno

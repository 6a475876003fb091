#include "nndyno/tasks/likeness/tally.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nndyno {

void LikenessTally::count(std::int32_t sample, const VectorLikeness& likeness, const std::string& output) {
  constexpr std::size_t kWorstKept = 20;
  if (std::isnan(likeness.cosine)) {
    throw Error(ErrorKind::failed, fmt::format("on {}, output '{}' holds NaN or infinity, here or in the first result",
                                               task_.sample_name(sample), output));
  }
  cosine_.add(likeness.cosine);
  error_.add(likeness.relative_error);
  if (likeness.relative_error > 0) worst_.emplace(worst_by_error_ ? -likeness.relative_error : likeness.cosine, sample);
  if (worst_.size() > kWorstKept) worst_.erase(std::prev(worst_.end()));
}

void LikenessTally::require_same_shape(std::int32_t sample, const TensorInfo& theirs, const TensorInfo& ours) const {
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (squeezed(theirs.shape) == squeezed(ours.shape)) return;
  throw Error(ErrorKind::failed,
              fmt::format("on {}, output '{}' is {}, and the first result's is {}; if the model draws "
                          "random numbers, turn that off, and if the other outputs matter, pick one with --output-name",
                          task_.sample_name(sample), ours.name, shape_text(ours.shape), shape_text(theirs.shape)));
}

void LikenessTally::record(Result& result, const std::string& key, const RunningMean& mean, Bounds possible) {
  if (mean.count() == 0) return;
  const auto [value, interval] = mean.estimate();
  (*result.metrics)[key] = std::clamp(value, possible.low, possible.high);
  if (interval)
    result.evaluation->intervals[key] = {std::max(interval->low, possible.low),
                                         std::min(interval->high, possible.high)};
}

void LikenessTally::describe(Result& result) const {
  constexpr double kRounding = 1e-6;  // float32 alone leaves cosines nearer to 1 than this
  if (cosine_.count() == 0) return;
  record(result, "cosine", cosine_, {-1, 1});
  record(result, "relative_error", error_, {0, INFINITY});
  EvalRecord& evaluation = *result.evaluation;
  evaluation.jackknife = cosine_.without_each_group();
  AccuracyComparison& comparison =
      evaluation.comparison.emplace(AccuracyComparison{.images = cosine_.count(),
                                                       .difference = result.metrics->at("cosine") - 1,
                                                       .verdict = AccuracyVerdict::inconclusive});
  if (evaluation.intervals.contains("cosine")) {
    const auto [low, high] = evaluation.intervals.at("cosine");
    comparison.interval = {low - 1, high - 1};
    if (high < 1 - kRounding) comparison.verdict = AccuracyVerdict::worse;
  }
  if (worst_.empty()) return;
  evaluation.worst = {worst_by_error_ ? "relative_error" : "cosine"};
  for (const auto& [merit, sample] : worst_)
    evaluation.worst->samples.push_back({task_.sample_name(sample), worst_by_error_ ? -merit : merit});
}

bool holds_amounts(const TensorInfo& output) {
  return is_float(output.dtype) || is_complex(output.dtype) || output.quantization;
}

}  // namespace nndyno

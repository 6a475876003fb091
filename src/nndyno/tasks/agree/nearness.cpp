#include "nndyno/tasks/agree/nearness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/composite.h"

namespace nndyno {

std::vector<const Tensor*> Nearness::matched(const std::vector<Tensor>& theirs, const std::vector<Tensor>& ours) {
  const char* const way_out = "pick one that both have with --output-name";
  const auto places = agreement::match_outputs(infos_of(ours), infos_of(theirs));
  std::vector<const Tensor*> outputs;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    const std::string& name = theirs[i].info.name;
    if (!places[i]) throw bad_input(fmt::format("it has no output '{}', as the first model has; {}", name, way_out));
    if (!is_readable(theirs[i]) || !is_readable(ours[*places[i]]))
      throw bad_input(
          fmt::format("output '{}' is of a type that nndyno cannot read; pick another with --output-name", name));
    outputs.push_back(&ours[*places[i]]);
  }
  if (ours.size() > theirs.size()) {
    for (const std::string& name : agreement::extra_outputs(infos_of(ours), infos_of(theirs)))
      throw bad_input(fmt::format("it has an output '{}', which the first model lacks; {}", name, way_out));
  }
  return outputs;
}

agreement::Distance Nearness::distance_of(std::int32_t sample, const Tensor& theirs, const Tensor& ours) {
  const auto form = [](const TensorInfo& info) {
    Shape shape = info.shape;
    std::erase(shape, 1);
    return std::tuple(shape, info.dtype == DType::string, is_complex(info.dtype));
  };
  if (form(theirs.info) != form(ours.info)) {
    throw FailedCheck(
        fmt::format("on {}, output '{}' is {}, and the first result's is {}; if the model draws random numbers, "
                    "turn that off, and if the other outputs matter, pick one with --output-name",
                    task_.name(sample), ours.info.name, type_text(ours.info), type_text(theirs.info)));
  }
  agreement::Distance distance = agreement::distance_between(ours, theirs);
  if (std::isnan(distance.cosine) || is_blank(ours)) {
    throw FailedCheck(fmt::format("on {}, output '{}' holds NaN or infinity, here or in the first result",
                                  task_.name(sample), ours.info.name));
  }
  if (!distance.part.empty() && distance.relative > worst_part_error_) {
    worst_part_error_ = distance.relative;
    worst_part_ = fmt::format("{} of {}", distance.part, ours.info.name);
  }
  return distance;
}

void Nearness::count(std::int32_t sample, const agreement::Distance& distance) {
  constexpr std::size_t kWorstKept = 20;
  cosine_.add(distance.cosine);
  error_.add(distance.relative);
  if (distance.relative > 0) worst_.emplace(worst_by_error_ ? -distance.relative : distance.cosine, sample);
  if (worst_.size() > kWorstKept) worst_.erase(std::prev(worst_.end()));
}

std::string Nearness::parts_text() const {
  return worst_part_.empty() ? "" : "; parts that stand apart count alone, and the furthest off is " + worst_part_;
}

void Nearness::record(Result& result, const std::string& key, const RunningMean& mean, Bounds possible) {
  if (mean.count() == 0) return;
  const auto [value, interval] = mean.estimate();
  (*result.metrics)[key] = std::clamp(value, possible.low, possible.high);
  if (interval)
    result.evaluation->intervals[key] = {std::max(interval->low, possible.low),
                                         std::min(interval->high, possible.high)};
}

void Nearness::describe(Result& result) const {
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
    evaluation.worst->samples.push_back({task_.caption(sample), worst_by_error_ ? -merit : merit});
}

}  // namespace nndyno

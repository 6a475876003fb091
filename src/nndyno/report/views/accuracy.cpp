#include "nndyno/report/views/accuracy.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/report/views/limits.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

std::string points_number(const Result& result, double difference) {
  return fmt::format("{:.{}f}", 100 * std::abs(difference), task_kind(result.evaluation->task).against_first ? 4 : 2);
}

}  // namespace

std::string accuracy_text(std::optional<double> share) { return share ? fmt::format("{:.1f}%", 100 * *share) : "-"; }

// A cosine's news lies in its last digits, and an error or a divergence may be of any size.
std::string score_text(const std::string& key, std::optional<double> value) {
  if (!value) return "-";
  if (key == "real_time_factor") return figure_text(*value);
  if (key == "word_errors" || key == "words") return fmt::format("{:.0f}", *value);
  if (key == "perplexity") return fmt::format("{:.2f}", *value);
  if (key == "cosine") return fmt::format("{:.6f}", *value);
  if (key == "relative_error") return share_text(*value);
  if (key == "perplexity_ratio") return fmt::format("{:.4f}", *value);
  return key == "kl" || key == "share for the truth" ? fmt::format("{:.3g}", *value) : accuracy_text(value);
}

std::string metric_text(const Result& result, const std::string& key) { return score_text(key, metric(result, key)); }

std::string interval_text(const EvalRecord& evaluation, const std::string& key) {
  if (!evaluation.intervals.contains(key)) return "-";
  const std::string low = score_text(key, evaluation.intervals.at(key).low);
  const std::string high = score_text(key, evaluation.intervals.at(key).high);
  return low == high ? "-" : low + " to " + high;
}

std::string main_key(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  if (task_kind(evaluation.task).decodes || task_kind(evaluation.task).writes_words) return evaluation.headline();
  if (cosine_is_blind(result)) return "relative_error";
  return evaluation.classes.empty() && !task_kind(evaluation.task).against_first ? "agreement" : evaluation.headline();
}

bool has_accuracy_verdict(const Result& result) {
  const bool compared = result.evaluation && result.evaluation->comparison;
  return compared && result.evaluation->comparison->difference && result.evaluation->comparison->verdict;
}

bool lacks_truth(const Result& result) { return task_kind(result.evaluation->task).against_first; }

std::optional<std::string> borderline_text(const Result& result) {
  const AccuracyComparison& comparison = *result.evaluation->comparison;
  if (comparison.verdict != AccuracyVerdict::inconclusive || !comparison.p_value || !comparison.interval ||
      comparison.interval->low * comparison.interval->high <= 0)
    return std::nullopt;
  return fmt::format("p = {:.2g}", *comparison.p_value);
}

std::string accuracy_verdict(const Result& result) {
  if (result.evaluation->comparison->cannot_tell) return kCannotTell;
  const AccuracyVerdict verdict = *result.evaluation->comparison->verdict;
  return verdict == AccuracyVerdict::inconclusive ? "no difference shown" : std::string(name_of(verdict));
}

std::string points_text(const Result& result, double difference) {
  return points_number(result, difference) + " points";
}

std::string difference_text(const Result& result) {
  const AccuracyComparison& comparison = *result.evaluation->comparison;
  const auto way = [](double difference) { return difference < 0 ? " lower" : " higher"; };
  const double difference = *comparison.difference;
  std::string text = difference == 0 ? "the same" : points_text(result, difference) + way(difference);
  if (!comparison.interval || comparison.interval->low == comparison.interval->high) return text;
  const auto [low, high] = *comparison.interval;
  const bool one_way = (high < 0 && difference < 0) || (low > 0 && difference > 0);
  const auto end = [&](double value) {
    return points_number(result, value) + (one_way || value == 0 ? "" : way(value));
  };
  return text + fmt::format(" (95% interval {} to {})", end(one_way && high < 0 ? high : low),
                            end(one_way && high < 0 ? low : high));
}

}  // namespace nndyno

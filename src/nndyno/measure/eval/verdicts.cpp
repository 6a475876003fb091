#include "nndyno/measure/eval/verdicts.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

std::optional<double> headline_of(const Result& result) {
  if (!result.metrics || !result.evaluation) return std::nullopt;
  const auto found = result.metrics->find(result.evaluation->headline());
  return found == result.metrics->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

void apply_gates(Result& result, const LeftOut& left_out, std::optional<double> least, std::optional<double> most_drop,
                 std::optional<double> most_error) {
  constexpr double kRounding = 1e-12;
  EvalRecord& evaluation = *result.evaluation;
  evaluation.left_out = left_out.count();
  if (result.status != Status::ok) return;
  const auto value = headline_of(result);
  const std::string figure = evaluation.headline();
  const int decimals = figure == "cosine" ? 4 : 2;
  const auto& comparison = evaluation.comparison;
  if (left_out.count() > 0 && (least || ((most_drop || most_error) && comparison))) {
    result.reason = fmt::format(
        "{} cannot pass on a part of the dataset; mend these, or remove them from the samples and from any truth: {}",
        least       ? "--min-accuracy"
        : most_drop ? "--max-drop"
                    : "--max-error",
        left_out.text());
  } else if (std::ssize(evaluation.broken) > evaluation.images) {
    result.reason =
        "most of the dataset was left out; mend these, or remove them from the samples and from any truth: " +
        left_out.text();
  } else if ((least || most_drop) && !most_error && cosine_is_blind(result)) {
    result.reason = fmt::format("{} cannot pass on the cosine of a single number; gate with --max-error",
                                least ? "--min-accuracy" : "--max-drop");
  } else if (least && (!value || std::isnan(*value))) {
    result.reason = fmt::format("--min-accuracy cannot pass: the truth has no object, so there is no {}", figure);
  } else if (least && *value < *least - kRounding) {
    result.reason =
        fmt::format("{} is {:.{}f}%, below the {:g}% of --min-accuracy", figure, 100 * *value, decimals, 100 * *least);
  } else if (most_drop && comparison && !(-*comparison->difference <= *most_drop + kRounding)) {
    result.reason = fmt::format("{} is {:.{}f} points below the first result's, more than the {:g} of --max-drop",
                                figure, -100 * *comparison->difference, decimals, 100 * *most_drop);
  } else if (most_error && !(result.metrics->at("relative_error") <= *most_error)) {
    result.reason = fmt::format("the relative error is {:.3g}%, more than the {:g}% of --max-error",
                                100 * result.metrics->at("relative_error"), 100 * *most_error);
  }
  if (result.reason) result.status = Status::failed;
}

void apply_language_gates(Result& result, std::optional<double> least_agreement, std::optional<double> most_rise) {
  if (!least_agreement && !most_rise) return;
  const auto& metrics = *result.metrics;
  if (!metrics.contains("agreement")) {
    result.fail_check("it cannot pass a limit, since the first model did not score the text");
  } else if (most_rise && !(metrics.at("perplexity_ratio") <= 1 + *most_rise)) {
    result.fail_check(
        fmt::format("its perplexity is {:.3g}% above the first result's, more than the {:g}% of --max-drop",
                    100 * (metrics.at("perplexity_ratio") - 1), 100 * *most_rise));
  } else if (least_agreement && metrics.at("agreement") < *least_agreement) {
    result.fail_check(fmt::format("agreement is {:.2f}%, below the {:g}% of --min-accuracy",
                                  100 * metrics.at("agreement"), 100 * *least_agreement));
  }
}

void mark_pareto_front(std::vector<Result>& results) {
  std::vector<Result*> finished;
  for (Result& result : results) {
    if (!result.fault && result.latency && headline_of(result) && !cosine_is_blind(result)) finished.push_back(&result);
  }
  if (finished.size() < 2) return;
  const auto merits = [](const Result* result) {
    return std::pair(*headline_of(*result), -result->latency->median_ns);
  };
  for (Result* result : finished) {
    const auto ours = merits(result);
    result->evaluation->pareto = std::ranges::none_of(finished, [&](const Result* other) {
      const auto theirs = merits(other);
      return theirs.first >= ours.first && theirs.second >= ours.second && theirs != ours;
    });
  }
}

}  // namespace nndyno

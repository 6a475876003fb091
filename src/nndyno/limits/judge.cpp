#include "nndyno/limits/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/limits/sentence.h"
#include "nndyno/limits/settle.h"

namespace nndyno {
namespace {

std::optional<double> value_for(const Limit& limit, const Result& result) {
  if (!limit.of_drop) return limit.figure->of(result);
  const auto* comparison =
      result.evaluation && result.evaluation->comparison ? &*result.evaluation->comparison : nullptr;
  if (comparison == nullptr || !comparison->difference || std::isnan(*comparison->difference)) return std::nullopt;
  return limit.figure->better == Better::lower ? *comparison->difference : 0 - *comparison->difference;
}

std::optional<Bounds> interval_for(const Limit& limit, const Result& result) {
  if (!limit.on_quality() || !result.evaluation) return std::nullopt;
  const EvalRecord& evaluation = *result.evaluation;
  if (limit.of_drop) {
    const auto& gain = evaluation.comparison->interval;
    return gain && limit.figure->better == Better::higher ? std::optional(Bounds{0 - gain->high, 0 - gain->low}) : gain;
  }
  return value_at(evaluation.intervals, limit.figure->key);
}

std::string why_absent(const Limit& limit, const Result& result, std::optional<Measured> baseline) {
  const std::string& key = limit.figure->key;
  if (limit.needs_baseline() && baseline && !baseline->result->evaluation) return "its baseline was not scored";
  if (key == "p90_ns" || key == "p99_ns")
    return fmt::format("{} needs {} runs; raise --iterations", key, key == "p90_ns" ? "100" : "1,000");
  if (limit.on_quality() && result.metrics && result.metrics->contains(key))
    return fmt::format("the truth has no object for it, so there is no {}", key);
  return limit.figure->aspect() == Aspect::memory ? "there is no reading of that memory" : key + " was not measured";
}

LimitCheck check_limit(const Limit& limit, Measured ours, std::optional<Measured> baseline) {
  const Figure& figure = *limit.figure;
  const auto doubt = limit.needs_baseline() ? doubt_on_comparison(figure, ours, *baseline, Stake::limit)
                                            : doubt_on_figure(figure, ours);
  if (doubt) return unjudged(limit.text, figure.key, *doubt);
  const Result& result = *ours.result;
  const auto value = value_for(limit, result);
  if (!value || std::isnan(*value)) return unjudged(limit.text, figure.key, {why_absent(limit, result, baseline)});
  LimitCheck check{.limit = limit.text,
                   .figure = figure.key,
                   .ruling = limit.allows(*value) ? Ruling::kept : Ruling::broken,
                   .value = value,
                   .interval = interval_for(limit, result)};
  if (is_open(limit, check.interval)) {
    check.open = true;
    check.samples_to_settle = samples_to_settle(limit, check, *result.evaluation);
  }
  if (limit.by_interval && check.ruling == Ruling::kept && (check.open || !check.interval))
    check.ruling = Ruling::cannot_tell;
  check.why = sentence_for(limit, check, result);
  return check;
}

// Noise widens an interval without end, so that by evidence alone a noisy enough run would pass anything.
bool is_gross(const Figure& figure, const FigureChange& change) {
  constexpr double kGross = 1.5;  // times what the limit allows
  return figure.better == Better::lower && 1 + change.change >= kGross * (1 + *change.limit);
}

}  // namespace

std::vector<LimitCheck> check_limits(const Limits& limits, Measured ours, std::optional<Measured> baseline) {
  const bool is_truth = !baseline && ours.result->evaluation && ours.result->evaluation->stands_in;
  std::vector<LimitCheck> checks;
  for (const Limit& limit : limits) {
    if (is_truth && limit.on_quality()) continue;
    if (baseline || !limit.needs_baseline()) checks.push_back(check_limit(limit, ours, baseline));
  }
  return checks;
}

void rule(Result& result, std::vector<LimitCheck> checks) {
  if (result.status != Status::ok && (result.status != Status::failed || result.fault)) return;
  for (LimitCheck& check : checks) {
    const bool said = std::ranges::count(present(result.limits), check.why, &LimitCheck::why) > 0;
    if (check.ruling != Ruling::kept && !said) result.fail_check(check.why);
    result.limits->push_back(std::move(check));
  }
}

void hold_to_limits(Document& document, std::size_t place, const Limits& limits, std::optional<std::size_t> baseline) {
  const auto theirs = baseline ? std::optional(Measured{&document, &document.results.at(*baseline)}) : std::nullopt;
  Result& result = document.results.at(place);
  rule(result, check_limits(limits, {&document, &result}, theirs));
}

LimitCheck unjudged(std::string limit, std::string figure, const Cause& cause) {
  std::string why = fmt::format("it cannot be held to {}: {}", limit, cause.text);
  return {.limit = std::move(limit), .figure = std::move(figure), .why = std::move(why), .doubt = cause.code};
}

LimitCheck check_margin(const Figure& figure, FigureChange& change, Bounds interval) {
  change.worse_by_at_least = figure.better == Better::higher ? -interval.high : interval.low;
  if (!change.fails() && is_gross(figure, change)) change.undecided = true;
  return {.limit = margin_text(figure, *change.limit),
          .figure = figure.key,
          .ruling = change.fails() ? Ruling::broken : Ruling::kept,
          .why = sentence_for(figure, change),
          .value = change.change,
          .interval = change.interval};
}

std::string margin_text(const Figure& figure, double margin) {
  const auto& shared = figure.tracking->shares_limit_with;
  const std::string& flag = (shared ? figure_named(name_of(*shared)) : figure).tracking->flag;
  return fmt::format("{} {:g}%", flag.empty() ? "the limit on " + figure.key + " of" : flag, 100 * margin);
}

}  // namespace nndyno

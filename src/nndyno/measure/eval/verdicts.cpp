#include "nndyno/measure/eval/verdicts.h"

#include "nndyno/limits/judge.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

std::optional<double> headline_of(const Result& result) {
  return result.evaluation ? metric(result, result.evaluation->headline()) : std::nullopt;
}

}  // namespace

LimitFlags limit_flags_of(const EvalOptions& options) {
  return {options.task, options.min_accuracy, options.max_drop, options.max_error, {}, {}, options.bounds};
}

bool task_measures(const std::string& task, const Figure& figure) {
  if (std::ranges::count(task_kind(task).metrics, figure.key) > 0 || figure.aspect() == Aspect::file) return true;
  if (figure.key == "real_time_factor" || figure.key == "worst_chunk") return !task_kind(task).decodes;
  return figure.key == "agreement" ||
         (!task_kind(task).decodes && (figure.section == Section::latency || figure.key == "latency_ns"));
}

void hold_to_first(Document& document, const Limits& limits) {
  const auto meant = [](const Result& result) { return result.status != Status::skipped; };
  const std::size_t first = std::ranges::find_if(document.results, meant) - document.results.begin();
  for (const Limit& limit : limits) {
    require(std::ranges::count_if(document.results, meant) > 1 || !limit.needs_baseline(),
            limit.text + " needs a second model or target");
  }
  for (std::size_t i = 0; i < document.results.size(); ++i)
    hold_to_limits(document, i, limits, i == first ? std::nullopt : std::optional(first));
}

void mark_pareto_front(std::vector<Result>& results) {
  std::vector<Result*> finished;
  for (Result& result : results) {
    if (!result.fault && result.latency && headline_of(result) && !cosine_is_blind(result)) finished.push_back(&result);
  }
  if (finished.size() < 2) return;
  const auto merits = [](const Result* result) {
    const bool errors = figure_named(result->evaluation->headline()).better == Better::lower;
    return std::pair(*headline_of(*result) * (errors ? -1 : 1), -result->latency->median_ns);
  };
  // The fastest would be on the front however wrong it is, but one with half the best's accuracy is no trade-off.
  const Figure& figure = figure_named(finished.front()->evaluation->headline());
  const double floor = figure.better == Better::lower ? -1 : 0;
  const double best = merits(*std::ranges::max_element(finished, {}, merits)).first;
  for (Result* result : finished) {
    const auto ours = merits(result);
    const bool ruined = figure.unit == Unit::share && best > floor && ours.first - floor < (best - floor) / 2;
    result->evaluation->pareto = !ruined && std::ranges::none_of(finished, [&](const Result* other) {
      const auto theirs = merits(other);
      return theirs.first >= ours.first && theirs.second >= ours.second && theirs != ours;
    });
  }
}

}  // namespace nndyno

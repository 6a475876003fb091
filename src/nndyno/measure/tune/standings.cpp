#include "nndyno/measure/tune/standings.h"

#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/tune/goal.h"
#include "nndyno/result/doubts.h"
#include "nndyno/tasks/task.h"

namespace nndyno {
namespace {

// Heats ran at different moments, so a figure that was not confirmed is the choice's times a ratio.
void add_figures(CandidateRecord& record, const Candidates& all, std::size_t i, const SearchOutcome& outcome,
                 Goal goal) {
  const Result& result = all[i].job.result;
  if (goal == Goal::sustained && !(result.sustained && result.sustained->settled)) return;  // a heat cannot stand in
  if (!outcome.choice || all[i].confirmed) {
    const Estimate figure = figure_of(result, goal);
    std::tie(record.value, record.interval) = std::pair(figure.value, figure.interval);
  }
  if (!outcome.choice || outcome.choice == i) return;
  const Result& chosen = all[*outcome.choice].job.result;
  const Estimate ratio = all[i].confirmed ? cost_ratio(result, chosen, goal) : outcome.race.ratio(i, *outcome.choice);
  std::tie(record.ratio, record.ratio_interval) = std::pair(ratio.value, ratio.interval);
  if (!record.value) record.value = figure_of(chosen, goal).value * (is_rate(goal) ? 1 / ratio.value : ratio.value);
}

std::pair<Standing, std::optional<std::string>> judged(const CandidateRecord& record, const Candidates& all,
                                                       std::size_t i, const SearchOutcome& outcome) {
  constexpr double kMargin = 1.01;  // a smaller difference is a tie
  const Candidate& candidate = all[i];
  const Result* quality = all.quality_of(i);
  if (!candidate.works()) return {Standing::failed, candidate.job.result.reason};
  if (quality != nullptr && quality->status != Status::ok) return {Standing::rejected, quality->reason};
  if (!candidate.timed()) return {Standing::untried, "the search ended first"};
  if (candidate.rejection)
    return {candidate.only_reference ? Standing::reference : Standing::rejected, candidate.rejection};
  if (candidate.spared) return *candidate.spared;
  if (outcome.choice == i) return {Standing::chosen, std::nullopt};
  if (record.ratio_interval && record.ratio_interval->low > 1 && *record.ratio > kMargin)
    return {Standing::behind, std::nullopt};
  if (quality == nullptr && record.ratio > 1) return {Standing::behind, std::nullopt};
  if (quality == nullptr) return {Standing::untried, "the search ended before its quality was checked"};
  if (!outcome.choice)
    return {Standing::untried,
            outcome.cannot_tell ? "another candidate could be better" : "the search ended before it was confirmed"};
  return {Standing::tied, std::nullopt};
}

// They were against whichever came first in its heat.
void drop_comparisons(Result& result) {
  result.comparison.reset();
  std::erase_if(result.warnings, [](const Warning& warning) { return warning.is(Doubt::ratio_of_totals); });
  result.output_checks.reset();
  if (auto& generation = result.generation) {
    generation->first_token_comparison.reset();
    generation->shared_tokens.reset();
  }
  for (PartRecord& part : result.parts ? std::span(result.parts->times) : std::span<PartRecord>())
    part.comparison.reset();
  if (auto& energy = result.energy) {
    energy->ratio = energy->ratio_low = energy->ratio_high = std::nullopt;
    energy->verdict.reset();
  }
}

void add_quality(Result& result, const Result& quality) {
  const EvalRecord& whole = *quality.evaluation;
  Metrics timed = result.metrics.value_or(Metrics());
  result.metrics = quality.metrics;
  if (result.parts && result.metrics) result.metrics->merge(timed);
  result.limits = quality.limits;
  result.evaluation = result.candidate->standing == Standing::chosen ? whole
                                                                     : EvalRecord{.task = whole.task,
                                                                                  .images = whole.images,
                                                                                  .reached = whole.reached,
                                                                                  .intervals = whole.intervals,
                                                                                  .ranked_by = whole.ranked_by};
  result.evaluation->pareto.reset();
  if (result.parts) result.evaluation->comparison = whole.comparison;  // which tells what each part costs
  if (result.evaluation->comparison) result.evaluation->comparison->baseline.reset();
  if (quality.target != result.target) result.candidate->quality_of = quality.target;
  for (const Warning& warning : quality.warnings) warn_if_new(result, warning);
}

Result result_for(const Candidates& all, std::size_t i, const SearchOutcome& outcome, Goal goal) {
  const Candidate& candidate = all[i];
  Result result = candidate.job.result;
  CandidateRecord& record =
      result.candidate.emplace(CandidateRecord{.launches = outcome.race.heats(i), .confirmed = candidate.confirmed});
  if (candidate.timed()) add_figures(record, all, i, outcome, goal);
  std::tie(record.standing, record.why) = judged(record, all, i, outcome);
  if (candidate.works() && !candidate.timed())
    std::tie(result.status, result.reason) = std::pair(Status::skipped, record.why);
  drop_comparisons(result);
  if (!candidate.confirmed) result.processes.reset();
  if (const Result* quality = all.quality_of(i); quality != nullptr && quality->evaluation)
    add_quality(result, *quality);
  for (const LimitCheck& check : candidate.cost_checks) present(result.limits).push_back(check);
  return result;
}

}  // namespace

void add_standings(Document& document, const Candidates& candidates, const SearchOutcome& outcome) {
  SearchRecord& search = *document.search;
  search.cannot_tell = outcome.cannot_tell;
  std::vector<Result> results(candidates.size());
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = result_for(candidates, i, outcome, search.goal);
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    const CandidateRecord& record = *results[i].candidate;
    return std::pair(record.standing, record.ratio.value_or(outcome.race.heats(i) > 0 ? outcome.race.cost(i) : 0));
  });
  for (const std::size_t i : order) {
    const std::int64_t place = std::ssize(document.results);
    const Result& result = document.results.emplace_back(std::move(results[i]));
    if (i == outcome.reference) search.reference = place;
    if (i == outcome.baseline) search.baseline = place;
    if (i == outcome.choice) document.choice = {result.name, result.target, place};
  }
}

}  // namespace nndyno

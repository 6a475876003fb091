#include "nndyno/measure/compare/change.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "nndyno/measure/compare/paired.h"
#include "nndyno/measure/compare/yardstick.h"
#include "nndyno/result/in_force.h"
#include "nndyno/result/rounds.h"
#include "nndyno/stats/change.h"
#include "nndyno/stats/proportion.h"
#include "nndyno/stats/rounds.h"

namespace nndyno::comparing {
namespace {

constexpr double kLeastDrift = 0.05;

std::span<const ProcessRecord> processes_of(const Result& result) {
  return result.processes ? std::span(*result.processes) : std::span<const ProcessRecord>();
}

std::vector<double> samples_of(const Figure& tracked, const Result& result) {
  std::vector<double> samples;
  for (const ProcessRecord& process : processes_of(result)) {
    if (const auto value = tracked.of(process); value > 0) samples.push_back(*value);
  }
  // A time under the clock's resolution has no logarithm.
  const double least = tracked.unit == Unit::nanoseconds ? 1 : std::numeric_limits<double>::min();
  if (const auto whole = tracked.of(result); whole && samples.empty()) samples.push_back(std::max(*whole, least));
  for (double& sample : samples) sample += tracked.tracking->quantity == Quantity::latency ? copy_time(result) : 0;
  return samples;
}

Runs runs_of(const Figure& tracked, const Repeats& side) {
  Runs runs;
  for (const StoredResult& run : side) {
    if (auto samples = samples_of(tracked, *run.result); !samples.empty()) runs.push_back(std::move(samples));
  }
  return runs;
}

// Whether old and new runs alternated often enough for the machine's drift to fall on both alike.
bool took_turns(const Match& match) {
  std::vector<std::pair<std::string, bool>> order;
  for (const Repeats* side : {&match.old, &match.fresh}) {
    for (const StoredResult& run : *side) order.emplace_back(run.document->started, side == &match.fresh);
  }
  std::ranges::sort(order);
  std::size_t switches = 0;
  for (std::size_t i = 1; i < order.size(); ++i) switches += order[i].second != order[i - 1].second ? 1 : 0;
  return switches >= std::max(match.old.size(), match.fresh.size());
}

// A machine whose speed wanders within a run wanders between runs too.
double likely_drift(const Match& match) {
  double drift = kLeastDrift;
  for (const Repeats* side : {&match.old, &match.fresh}) {
    std::vector<double> times;
    for (const StoredResult& run : *side) {
      for (const ProcessRecord& process : processes_of(*run.result))
        std::ranges::copy(round_times(process), std::back_inserter(times));
    }
    drift = std::max(drift, wander_of(std::move(times)));
  }
  return drift;
}

bool has_one_energy_source(const Match& match) {
  std::set<std::string> sources;
  for (const Repeats* side : {&match.old, &match.fresh}) {
    for (const StoredResult& run : *side) {
      if (run.result->energy) sources.insert(run.result->energy->source);
    }
  }
  return sources.size() == 1;
}

std::optional<FigureChange> ratio_change(const Figure& tracked, const Match& match, std::optional<double> drift,
                                         double confidence) {
  const Runs old_runs = runs_of(tracked, match.old);
  const Runs new_runs = runs_of(tracked, match.fresh);
  if (old_runs.empty() || new_runs.empty()) return std::nullopt;
  const std::vector<double> old = independent_samples(old_runs);
  const std::vector<double> fresh = independent_samples(new_runs);
  FigureChange figure{tracked.tracking->quantity, geometric_mean(old).value, geometric_mean(fresh).value};
  if (figure.of == Quantity::metric) figure.metric = tracked.key;
  figure.paired = match.in_pairs || (std::min(old_runs.size(), new_runs.size()) >= kFewestSamples && took_turns(match));
  if (figure.paired && !drift) drift = 0;

  Estimate ratio;
  if (match.in_pairs) {
    ratio = ratio_in_pairs(tracked, match, confidence).value_or(Estimate{figure.new_ / figure.old});
  } else if (const auto steady = figure.of == Quantity::latency && !moves_tensors(match.fresh.front().result->in_force)
                                     ? change_by_yardstick(match, drift, confidence)
                                     : std::nullopt) {
    ratio = steady->ratio;
    figure.machine_change = steady->machine_change;
    figure.drift = steady->drift;
  } else {
    if (tracked.tracking->drifts) figure.drift = drift ? *drift : likely_drift(match);
    ratio = unpaired_ratio(old, fresh, figure.drift.value_or(0), confidence);
  }
  figure.change = ratio.value - 1;
  if (tracked.unit == Unit::joules && !has_one_energy_source(match)) return figure;
  if (ratio.interval) figure.interval = {ratio.interval->low - 1, ratio.interval->high - 1};
  const Verdict verdict = verdict_of(ratio, kMargin);
  if (verdict == Verdict::same) figure.verdict = ChangeVerdict::same;
  if (verdict == Verdict::slower || verdict == Verdict::faster)
    figure.verdict = (verdict == Verdict::slower) == (tracked.better == Better::higher) ? ChangeVerdict::better
                                                                                        : ChangeVerdict::worse;
  return figure;
}

// At a rate that is kept, throughput is only that rate. Behind a queue that grew, latency is only the length of the
// run.
bool says_something(Quantity quantity, const Match& match) {
  const auto missed = [](const StoredResult& run) {
    return run.result->throughput && run.result->throughput->kept == false;
  };
  if (quantity == Quantity::latency) return std::ranges::none_of(match.old, missed);
  if (quantity != Quantity::time_per_request) return true;
  const auto& throughput = match.old.front().result->throughput;
  return throughput &&
         (!throughput->rate || std::ranges::any_of(match.old, missed) || std::ranges::any_of(match.fresh, missed));
}

std::optional<Estimate> accuracy_of(const Result& result, const std::string& key) {
  const double value = metric(result, key).value_or(-1);
  if (key == "wer" && value >= 0 && result.evaluation) {  // its accuracy is what is left, which may be below 0
    const auto bounds = result.evaluation->intervals.find(key);
    if (bounds == result.evaluation->intervals.end()) return Estimate{1 - value, std::nullopt};
    return Estimate{1 - value, Bounds{1 - bounds->second.high, 1 - bounds->second.low}};
  }
  if (value < 0 || value > 1) return std::nullopt;
  if (result.evaluation && result.evaluation->intervals.contains(key))
    return Estimate{value, result.evaluation->intervals.at(key)};
  if (!result.test || result.test->inputs <= 0) return Estimate{value, std::nullopt};
  return proportion(std::llround(value * static_cast<double>(result.test->inputs)), result.test->inputs);
}

// Absent unless both were of the same images.
std::optional<Bounds> paired_interval(const EvalRecord& old, const EvalRecord& fresh, double difference,
                                      double confidence) {
  if (!old.images_hash || old.images_hash != fresh.images_hash) return std::nullopt;
  if (old.right && fresh.right && old.right->size() == fresh.right->size()) {
    PairedOutcomes outcomes{.trials = std::ssize(*old.right)};
    for (std::size_t i = 0; i < old.right->size(); ++i) {
      if ((*old.right)[i] != (*fresh.right)[i]) ++((*fresh.right)[i] == '1' ? outcomes.gained : outcomes.lost);
    }
    return paired_difference(outcomes, confidence).interval;
  }
  if (!old.jackknife || !fresh.jackknife || old.jackknife->size() != fresh.jackknife->size()) return std::nullopt;
  std::vector<double> without = *fresh.jackknife;
  std::ranges::transform(without, *old.jackknife, without.begin(), std::minus());
  return jackknife_interval(difference, without, confidence);
}

// Repeats give the same answers, so the first run of each side stands for it.
std::optional<FigureChange> accuracy_change(const Result& old, const Result& fresh, double confidence) {
  const std::string key = old.evaluation ? old.evaluation->headline() : "top_1";
  const auto before = accuracy_of(old, key);
  const auto after = accuracy_of(fresh, key);
  if (!before || !after) return std::nullopt;
  auto [difference, interval] = unpaired_difference(*before, *after, confidence);
  FigureChange figure{Quantity::accuracy, before->value, after->value, difference};
  if (old.evaluation && fresh.evaluation) {
    const auto paired = paired_interval(*old.evaluation, *fresh.evaluation, difference, confidence);
    figure.paired = paired.has_value();
    if (paired) interval = paired;
  }
  if (!interval) return figure;
  const auto [low, high] = *interval;
  figure.interval = interval;
  const bool same_answers = figure.paired && old.evaluation->right && old.evaluation->right == fresh.evaluation->right;
  if (same_answers || (low >= -kMargin && high <= kMargin)) figure.verdict = ChangeVerdict::same;
  if (low > 0) figure.verdict = ChangeVerdict::better;
  if (high < 0) figure.verdict = ChangeVerdict::worse;
  return figure;
}

}  // namespace

std::optional<FigureChange> figure_change(const Figure& tracked, const Match& match, std::optional<double> drift,
                                          double confidence) {
  const Quantity quantity = tracked.tracking->quantity;
  if (!says_something(quantity, match)) return std::nullopt;
  if (quantity != Quantity::accuracy) return ratio_change(tracked, match, drift, confidence);
  return accuracy_change(*match.old.front().result, *match.fresh.front().result, confidence);
}

}  // namespace nndyno::comparing

#include "nndyno/measure/compare/yardstick.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nndyno/core/hardware.h"
#include "nndyno/measure/compare/like_rounds.h"
#include "nndyno/result/devices.h"
#include "nndyno/result/net_times.h"
#include "nndyno/stats/change.h"

namespace nndyno::comparing {
namespace {

constexpr double kLeastYardstickDrift = 0.01;
constexpr double kDriftOfLikeRounds = 0.03;  // their own interval does not see how processes differ

// How much of the yardstick's change a model may fail to follow. A small one is mostly the clock's, which all follow. A
// large one is mostly that of a neighbour on the core, which a model that waits for memory hardly feels.
double misfit(double machine) {
  const double change = std::abs(std::log(machine));
  return change / 4 + change * change;
}

// A model that sleeps, or waits for other hardware, does not follow the core's speed.
bool keeps_one_core_busy(const Result& result) {
  if (!result.runtime || result.runtime->threads != 1 || !result.latency || !result.costs) return false;
  if (says(result.in_force, kHardware)) return false;
  return result.generation || result.costs->cpu_ns >= 0.9 * result.latency->min_ns;
}

bool has_one_yardstick(const Match& match) {
  std::set<std::pair<std::string, std::string>> kinds;
  for (const Repeats* side : {&match.old, &match.fresh}) {
    for (const auto& [document, result, name] : *side) {
      const Machine* machine = machine_of(*document, *result);
      if (machine == nullptr || !result->processes || !keeps_one_core_busy(*result)) return false;
      for (const ProcessRecord& process : *result->processes) {
        if (!process.rounds.empty()) kinds.emplace(process.yardstick.value_or(""), machine->cpu);
      }
    }
  }
  return kinds.size() == 1 && !kinds.begin()->first.empty();
}

struct Measures {
  Runs ratios;  // of the model's time to the yardstick's
  Runs yardsticks;
  std::vector<double> rounds;  // those ratios, round by round where rounds do the same work
  RoundsByRun like;            // only those that do
};

Measures measures_of(const Repeats& side) {
  Measures measures;
  for (const StoredResult& run : side) {
    std::vector<double> ratios;
    std::vector<double> yardsticks;
    auto& like = measures.like.emplace_back();
    for (const ProcessRecord& process : *run.result->processes) {
      std::vector<double> own_ratios;
      std::vector<double> own;
      for (const RoundRecord& round : process.rounds) {
        if (!round.yardstick_ns) continue;
        own_ratios.push_back(net_median(round) / own.emplace_back(*round.yardstick_ns));
        if (!process.sample_mean_ns) like.push_back({own.back(), own_ratios.back()});
      }
      if (own.empty()) continue;
      yardsticks.push_back(geometric_mean(own).value);
      if (process.sample_mean_ns) own_ratios = {net_mean(process) / yardsticks.back()};
      ratios.push_back(median(own_ratios));
      std::ranges::copy(own_ratios, std::back_inserter(measures.rounds));
    }
    if (ratios.empty()) return {};
    measures.ratios.push_back(std::move(ratios));
    measures.yardsticks.push_back(std::move(yardsticks));
  }
  return measures;
}

}  // namespace

std::optional<YardstickChange> change_by_yardstick(const Match& match, std::optional<double> drift, double confidence) {
  if (!has_one_yardstick(match)) return std::nullopt;
  const Measures old = measures_of(match.old);
  const Measures fresh = measures_of(match.fresh);
  if (old.ratios.empty() || fresh.ratios.empty()) return std::nullopt;
  const double machine = geometric_mean(independent_samples(fresh.yardsticks)).value /
                         geometric_mean(independent_samples(old.yardsticks)).value;
  // What the yardstick does not feel, such as other programs' use of the memory, shows in how those ratios wander.
  const double unfelt = std::max(wander_of(old.rounds), wander_of(fresh.rounds)) / 2;
  const double usual = kLeastYardstickDrift + misfit(machine) + unfelt;
  const double allowance = drift.value_or(usual);
  const YardstickChange by_all{
      unpaired_ratio(independent_samples(old.ratios), independent_samples(fresh.ratios), allowance, confidence),
      machine - 1, allowance};
  if (usual <= kDriftOfLikeRounds) return by_all;  // the machine was steady

  // An interval from rounds alone is sound only with its own allowance.
  const auto like = compare_like_rounds(old.like, fresh.like, confidence);
  if (!like || !by_all.ratio.interval || (drift && !like->of_runs)) return by_all;
  const double own = drift.value_or(kDriftOfLikeRounds);
  return YardstickChange{widened(like->ratio, own), machine - 1, own};
}

}  // namespace nndyno::comparing

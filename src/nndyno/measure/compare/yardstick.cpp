#include "nndyno/measure/compare/yardstick.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nndyno/core/hardware.h"
#include "nndyno/result/net_times.h"
#include "nndyno/stats/change.h"

namespace nndyno::comparing {
namespace {

constexpr double kLeastYardstickDrift = 0.01;
constexpr double kMisfit = 0.25;  // how much of the yardstick's change a model may fail to follow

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
      const auto device = std::ranges::find(document->devices, result->device, &DeviceRecord::name);
      if (device == document->devices.end() || !result->processes || !keeps_one_core_busy(*result)) return false;
      for (const ProcessRecord& process : *result->processes) {
        if (!process.rounds.empty()) kinds.emplace(process.yardstick.value_or(""), device->before.cpu);
      }
    }
  }
  return kinds.size() == 1 && !kinds.begin()->first.empty();
}

struct Measures {
  Runs ratios;  // of the model's time to the yardstick's
  Runs yardsticks;
  std::vector<double> rounds;  // those ratios, round by round where rounds do the same work
};

Measures measures_of(const Repeats& side) {
  Measures measures;
  for (const StoredResult& run : side) {
    std::vector<double> ratios;
    std::vector<double> yardsticks;
    for (const ProcessRecord& process : *run.result->processes) {
      std::vector<double> own_ratios;
      std::vector<double> own;
      for (const RoundRecord& round : process.rounds) {
        if (round.yardstick_ns) own_ratios.push_back(net_median(round) / own.emplace_back(*round.yardstick_ns));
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
  if (!drift) drift = kLeastYardstickDrift + kMisfit * std::abs(std::log(machine)) + unfelt;
  return YardstickChange{
      unpaired_ratio(independent_samples(old.ratios), independent_samples(fresh.ratios), *drift, confidence),
      machine - 1, *drift};
}

}  // namespace nndyno::comparing

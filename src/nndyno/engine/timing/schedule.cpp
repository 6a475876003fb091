#include "nndyno/engine/timing/schedule.h"

#include <algorithm>
#include <cmath>

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kUsualLaunches = 5;
constexpr std::int64_t kLeastLaunchesToStop = 8;                  // with fewer, an interval is too often narrow by luck
constexpr std::int64_t kMeteredTurns = 3 * kLeastLaunchesToStop;  // a launch also starts, and idles
constexpr std::int64_t kLeastRounds = 3;
constexpr std::int64_t kUsualRounds = 12;
constexpr std::int64_t kMostRounds = 200;

}  // namespace

bool is_clear(const Estimate& ratio, std::int64_t launches, double margin) {
  constexpr double kSmall = 0.2;
  // A few launches often agree by luck, so they are taken to spread by at least this much. The size of the difference
  // then decides when to stop, and the interval keeps its cover.
  constexpr double kLeastSpread = 0.03;
  if (!ratio.interval) return false;
  const auto count = static_cast<double>(launches);
  const double least = launches < kLeastLaunchesToStop ? t_factor(count - 1) * kLeastSpread / std::sqrt(count) : 0;
  return std::max(std::log(ratio.interval->high / ratio.value), least) <
         kSmall * (std::abs(std::log(ratio.value)) - std::log1p(margin));
}

Schedule::Schedule(const TimingOptions& options, std::int64_t sources, bool compared, Duration least_turn, Budget each)
    : options_(options),
      sources_(std::max<std::int64_t>(sources, 1)),
      compared_(compared && sources > 1),
      launches_(each.launches),
      budget_(options.max_time.value_or(std::max(each.usual, kMeteredTurns * least_turn) * sources_)),
      limit_(options.max_time.value_or(options.fixed_work() ? Duration::max()
                                                            : std::max(budget_, each.stretched * sources_))) {}

std::optional<double> Schedule::precision() const {
  if (options_.fixed_work()) return std::nullopt;
  // To call two targets the same, the whole interval must fit inside the margin.
  return options_.precision.value_or(compared_ ? 0.005 : 0.01);
}

Warmup Schedule::warmup() const { return {budget_ / sources_ / 10, limit_ / sources_ / 4}; }

std::int64_t Schedule::fixed_launches() const {
  const std::int64_t launches = options_.processes.value_or(kUsualLaunches);
  return std::min(launches, options_.iterations.value_or(launches));
}

LaunchPlan Schedule::fixed_plan(std::int64_t launch, Duration slowest) const {
  const std::int64_t launches = fixed_launches();
  LaunchPlan plan;
  if (const auto total = options_.iterations) {
    plan.runs = *total / launches + (launch < *total % launches ? 1 : 0);
    const std::int64_t runs_in_round = std::max<std::int64_t>(kRound / std::max(slowest, Duration(1)), 1);
    plan.turn_runs = std::max(runs_in_round, *plan.runs / kMostRounds);
  }
  if (options_.duration) {
    plan.time = std::max(*options_.duration / launches, Duration(1));
    plan.turn_time = std::max(kRound, *plan.time / kMostRounds);
    plan.turn_runs.reset();
  }
  return plan;
}

LaunchPlan Schedule::plan(std::int64_t launch, Duration setup, std::span<const Duration> paces) const {
  if (options_.fixed_work()) return fixed_plan(launch, std::ranges::max(paces));
  Duration cycle{};
  for (const Duration pace : paces) cycle += kRound + pace;
  // Time for as long as setting up took, but leave room for enough launches: they, not rounds, narrow the interval.
  const Duration room = budget_ * std::ssize(paces) / sources_ / launches_ - setup;
  const std::int64_t rounds = std::min(std::max(kUsualRounds, setup / cycle), room / cycle);
  const Duration most_room = limit_ / sources_ / kUsualLaunches * std::ssize(paces) - setup;
  // A long set-up leaves no room, yet a few more rounds add little to it.
  const std::int64_t cheap = std::clamp<std::int64_t>(setup / 2 / cycle, kLeastRounds, kUsualRounds);
  const std::int64_t least = most_room > 0ns ? std::clamp<std::int64_t>(most_room / cycle, 1, cheap) : kLeastRounds;
  return {.rounds = std::clamp(rounds, least, kMostRounds), .turn_time = kRound};
}

LaunchPlan Schedule::plan_samples(std::int64_t launch, Duration setup, std::span<const Duration> paces,
                                  SampleSet samples) const {
  constexpr Duration kLongestPass = 1500ms;  // that each process makes whole
  const LaunchPlan usual = plan(launch, setup, paces);
  const Duration slowest = std::max<Duration>(std::ranges::max(paces), 1us);  // which the host takes to tally a run
  std::int64_t runs = usual.runs.value_or(std::numeric_limits<std::int64_t>::max());
  if (usual.time || usual.rounds) {
    std::int64_t fitting = (usual.time ? *usual.time : *usual.rounds * std::max(kRound, slowest)) / slowest;
    // Each process goes on where the last one ended, so that together they time every sample.
    const std::int64_t launches = options_.fixed_work() ? fixed_launches() : kUsualLaunches;
    const std::int64_t share = (samples.count + launches - 1) / launches;
    if (!options_.fixed_work()) {
      const Duration room = limit_ / sources_ / kUsualLaunches - setup / std::ssize(paces);
      const bool whole = samples.count * slowest <= std::min(kLongestPass, room);
      fitting = std::max(fitting, whole ? samples.count : std::min(share, room / slowest));
    } else if (samples.all_despite_duration) {
      fitting = std::max(fitting, share);
    }
    runs = std::min(runs,
                    fitting > samples.count ? fitting - fitting % samples.count : std::max<std::int64_t>(fitting, 1));
  }
  return {.runs = runs, .turn_runs = std::max<std::int64_t>({kRound / slowest, runs / kMostRounds, 1})};
}

LaunchPlan Schedule::plan_long_turns(const TimingState& now, Duration setup, std::int64_t count,
                                     LongTurns turns) const {
  const auto [least, unbroken] = turns;
  LaunchPlan plan;
  const Duration each = budget_ / sources_;
  if (options_.fixed_work()) {
    plan = fixed_plan(now.launches, least);
    plan.turn_runs.reset();
    plan.turn_time = unbroken ? plan.time : std::max(least, plan.turn_time.value_or(least));
  } else if (unbroken) {
    plan = {.rounds = 1, .turn_time = std::max(each / (kUsualLaunches + 1) - setup / count, least)};
  } else {
    const Duration room = each / kLeastLaunchesToStop - setup / count;
    plan = {.rounds = std::clamp<std::int64_t>(room / least, kLeastRounds, kUsualRounds), .turn_time = least};
  }
  if (options_.max_time) {
    const Duration left = std::max((*options_.max_time - now.elapsed) / count, kLongRound);
    plan.turn_time = std::min(plan.turn_time.value_or(left), left);
  }
  return plan;
}

LaunchPlan Schedule::plan_sequences(std::int64_t launch, Duration setup, std::span<const Duration> paces,
                                    std::span<const Sequence> sequences, Duration least_turn) const {
  Duration all = 1ns;
  for (const Sequence& sequence : sequences) all += sequence.time;
  const Duration quickest = std::max(std::ranges::min(sequences, {}, &Sequence::time).time, 1ns);
  const Duration room = budget_ * std::ssize(paces) / sources_ / kLeastLaunchesToStop - setup;
  std::int64_t count =
      std::min(std::min(std::max<Duration>(setup, 4 * kLongRound * std::ssize(paces)), room) / all, kMostRounds);
  if (options_.fixed_work()) {
    const LaunchPlan fixed = fixed_plan(launch, all);
    count =
        std::min(fixed.runs.value_or(INT64_MAX), fixed.time ? *fixed.time * std::ssize(paces) / all + 1 : INT64_MAX);
  }
  if (!options_.iterations) count = std::max(count, least_turn / quickest + 1);
  // Short turns pair closely, but the first token of each finds the caches cold, so a few must follow it.
  constexpr std::int64_t kFewTokens = 4;
  const std::int64_t steps = sequences.front().steps;
  const Duration slowest = std::max(std::ranges::max(paces), 1ns);
  const Duration length = std::clamp(kFewTokens * slowest, kRound, kLongRound);
  const std::int64_t turn = std::clamp<std::int64_t>(length / slowest + 1, 1, steps);
  return {.runs = std::min(count, INT64_MAX / steps) * steps, .turn_runs = turn};
}

std::optional<StopReason> Schedule::stop_reason(const TimingState& state) const {
  if (options_.fixed_work()) {
    if (out_of_time(state.elapsed)) return StopReason::max_time;
    return state.launches >= fixed_launches() ? std::optional(StopReason::fixed_work) : std::nullopt;
  }
  if (state.launches >= kLeastLaunchesToStop && state.half_width && state.half_width <= precision())
    return StopReason::precision;
  const Duration budget = state.launches < kUsualLaunches ? limit_ : budget_;
  return state.elapsed + state.last_launch > budget ? std::optional(StopReason::max_time) : std::nullopt;
}

double Schedule::progress(const TimingState& state) const {
  const auto launches = static_cast<double>(state.launches);
  if (options_.fixed_work()) return launches / static_cast<double>(fixed_launches());
  const double by_time = std::min(state.elapsed / std::chrono::duration<double>(budget_), 1.0);
  return options_.max_time ? by_time : std::min(by_time, (launches + 1) / kUsualLaunches);
}

}  // namespace nndyno

#include "nndyno/measure/timing/schedule.h"

#include <algorithm>

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBudgetEach = 4s;
constexpr Duration kStretchedBudgetEach = 60s;  // for a model too slow for an interval in the usual budget
constexpr std::int64_t kUsualHeats = 5;
constexpr std::int64_t kLeastHeatsToStop = 8;  // with fewer, an interval is too often narrow by luck
constexpr std::int64_t kLeastRounds = 3;
constexpr std::int64_t kUsualRounds = 12;
constexpr std::int64_t kMostRounds = 200;

}  // namespace

Schedule::Schedule(const TimingOptions& options, std::int64_t contenders, bool compared)
    : options_(options),
      contenders_(std::max<std::int64_t>(contenders, 1)),
      compared_(compared && contenders > 1),
      budget_(options.max_time.value_or(kBudgetEach * contenders_)),
      limit_(options.max_time.value_or(options.fixed_work() ? Duration::max() : kStretchedBudgetEach * contenders_)) {}

std::optional<double> Schedule::precision() const {
  if (options_.fixed_work()) return std::nullopt;
  // To call two targets the same, the whole interval must fit inside the margin.
  return options_.precision.value_or(compared_ ? 0.005 : 0.01);
}

Warmup Schedule::warmup() const { return {budget_ / contenders_ / 10, limit_ / contenders_ / 4}; }

std::int64_t Schedule::fixed_heats() const {
  const std::int64_t heats = options_.processes.value_or(kUsualHeats);
  return std::min(heats, options_.iterations.value_or(heats));
}

HeatPlan Schedule::fixed_plan(std::int64_t heat, Duration slowest) const {
  const std::int64_t heats = fixed_heats();
  HeatPlan plan;
  if (const auto total = options_.iterations) {
    plan.runs = *total / heats + (heat < *total % heats ? 1 : 0);
    const std::int64_t runs_in_round = std::max<std::int64_t>(kRound / std::max(slowest, Duration(1)), 1);
    plan.turn_runs = std::max(runs_in_round, *plan.runs / kMostRounds);
  }
  if (options_.duration) {
    plan.time = std::max(*options_.duration / heats, Duration(1));
    plan.turn_time = std::max(kRound, *plan.time / kMostRounds);
    plan.turn_runs.reset();
  }
  return plan;
}

HeatPlan Schedule::plan(std::int64_t heat, Duration setup, std::span<const Duration> paces) const {
  if (options_.fixed_work()) return fixed_plan(heat, std::ranges::max(paces));
  Duration cycle{};
  for (const Duration pace : paces) cycle += kRound + pace;
  // Time for as long as setting up took, but leave room for enough heats: they, not rounds, narrow the interval.
  const Duration room = budget_ * std::ssize(paces) / contenders_ / kLeastHeatsToStop - setup;
  const std::int64_t rounds = std::min(std::max(kUsualRounds, setup / cycle), room / cycle);
  const Duration most_room = limit_ / contenders_ / kUsualHeats * std::ssize(paces) - setup;
  const std::int64_t least =
      most_room > 0ns ? std::clamp<std::int64_t>(most_room / cycle, 1, kLeastRounds) : kLeastRounds;
  return {.rounds = std::clamp(rounds, least, kMostRounds), .turn_time = kRound};
}

HeatPlan Schedule::plan_on_lanes(const Standing& now, Duration setup, std::int64_t count, Duration least,
                                 bool at_rate) const {
  HeatPlan plan;
  const Duration each = budget_ / contenders_;
  if (options_.fixed_work()) {
    plan = fixed_plan(now.heats, least);
    plan.turn_runs.reset();
    plan.turn_time = at_rate ? plan.time : std::max(least, plan.turn_time.value_or(least));
  } else if (at_rate) {
    plan = {.rounds = 1, .turn_time = std::max(each / (kUsualHeats + 1) - setup / count, least)};
  } else {
    const Duration room = each / kLeastHeatsToStop - setup / count;
    plan = {.rounds = std::clamp<std::int64_t>(room / least, kLeastRounds, kUsualRounds), .turn_time = least};
  }
  if (options_.max_time) {
    const Duration left = std::max((*options_.max_time - now.elapsed) / count, kRoundOnLanes);
    plan.turn_time = std::min(plan.turn_time.value_or(left), left);
  }
  return plan;
}

std::optional<StopReason> Schedule::stop_reason(const Standing& standing) const {
  if (options_.fixed_work()) {
    if (out_of_time(standing.elapsed)) return StopReason::max_time;
    return standing.heats >= fixed_heats() ? std::optional(StopReason::fixed_work) : std::nullopt;
  }
  if (standing.heats >= kLeastHeatsToStop && standing.half_width && standing.half_width <= precision())
    return StopReason::precision;
  const Duration budget = standing.heats < kUsualHeats ? limit_ : budget_;
  return standing.elapsed + standing.last_heat > budget ? std::optional(StopReason::max_time) : std::nullopt;
}

double Schedule::progress(const Standing& standing) const {
  const auto heats = static_cast<double>(standing.heats);
  if (options_.fixed_work()) return heats / static_cast<double>(fixed_heats());
  const double by_time = std::min(standing.elapsed / std::chrono::duration<double>(budget_), 1.0);
  return options_.max_time ? by_time : std::min(by_time, (heats + 1) / kUsualHeats);
}

}  // namespace nndyno

// How long to time, and when to stop. It sees only numbers, so that it can be tested without a clock.
#pragma once

#include "nndyno/measure/timing/options.h"
#include "nndyno/result/timing.h"

namespace nndyno {

// Short enough that the machine is much the same for one target's round as for the next's.
inline constexpr Duration kRound = std::chrono::milliseconds(10);

// Requests in flight need longer, or the start and the end of a round would weigh on the throughput.
inline constexpr Duration kRoundOnLanes = std::chrono::milliseconds(50);

// What each contender does in one heat, and in each of its turns. An absent limit does not apply.
struct HeatPlan {
  std::optional<std::int64_t> rounds;
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;
  std::optional<std::int64_t> turn_runs;
  std::optional<Duration> turn_time;
};

struct Warmup {
  Duration cap{};
  Duration longest_run{};  // after a slower first run, the budget has room for timed runs alone
};

struct Standing {
  std::int64_t heats = 0;  // that have ended
  Duration elapsed{};
  Duration last_heat{};
  std::optional<double> half_width;  // of the widest interval
};

class Schedule {
 public:
  // `compared` is false if no contender has a baseline.
  Schedule(const TimingOptions& options, std::int64_t contenders, bool compared = true);

  std::optional<double> precision() const;
  Warmup warmup() const;

  // `setup` is what starting these contenders took, and `paces` what one run of each takes.
  HeatPlan plan(std::int64_t heat, Duration setup, std::span<const Duration> paces) const;

  // The same for contenders on lanes, whose rounds must last `least`. At a rate each has one unbroken turn, in which a
  // queue can grow.
  HeatPlan plan_on_lanes(const Standing& now, Duration setup, std::int64_t count, Duration least, bool at_rate) const;

  bool out_of_time(Duration elapsed) const { return elapsed >= limit_; }
  std::optional<StopReason> stop_reason(const Standing& standing) const;

  // Roughly how much is done, from 0 to 1.
  double progress(const Standing& standing) const;

 private:
  std::int64_t fixed_heats() const;
  HeatPlan fixed_plan(std::int64_t heat, Duration slowest) const;

  TimingOptions options_;
  std::int64_t contenders_;
  bool compared_;
  Duration budget_;
  Duration limit_;  // to which the budget may stretch
};

}  // namespace nndyno

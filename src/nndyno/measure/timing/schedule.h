// How long to time, and when to stop. It sees only numbers, so that it can be tested without a clock.
#pragma once

#include "nndyno/measure/timing/options.h"
#include "nndyno/result/timing.h"

namespace nndyno {

// Short enough that the machine is much the same for one target's round as for the next's.
inline constexpr Duration kRound = std::chrono::milliseconds(10);

// What each contender does in one heat, and in each of its turns. An absent limit does not apply.
struct HeatPlan {
  std::optional<std::int64_t> rounds;
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;
  std::optional<std::int64_t> turn_runs;
  std::optional<Duration> turn_time;
};

struct Standing {
  std::int64_t heats = 0;  // that have ended
  Duration elapsed{};
  Duration last_heat{};
  std::optional<double> half_width;  // of the widest interval
};

class Schedule {
 public:
  Schedule(const TimingOptions& options, std::int64_t contenders);

  std::optional<double> precision() const;
  Duration warmup_cap() const;

  // `setup` is what starting these contenders took, and `paces` what one run of each takes.
  HeatPlan plan(std::int64_t heat, Duration setup, std::span<const Duration> paces) const;

  bool out_of_time(Duration elapsed) const { return options_.max_time && elapsed >= *options_.max_time; }
  std::optional<StopReason> stop_reason(const Standing& standing) const;

  // Roughly how much is done, from 0 to 1.
  double progress(const Standing& standing) const;

 private:
  std::int64_t fixed_heats() const;
  HeatPlan fixed_plan(std::int64_t heat, Duration slowest) const;

  TimingOptions options_;
  std::int64_t contenders_;
  Duration budget_;
};

}  // namespace nndyno

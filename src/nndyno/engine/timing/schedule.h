// How long to time, and when to stop. It sees only numbers, so that it can be tested without a clock.
#pragma once

#include "nndyno/engine/options.h"
#include "nndyno/result/costs.h"
#include "nndyno/stats/interval.h"

namespace nndyno {

// Short enough that the machine is much the same for one target's round as for the next's.
inline constexpr Duration kRound = std::chrono::milliseconds(10);

// Requests in flight need longer, or the start and the end of a round would weigh on the throughput.
inline constexpr Duration kLongRound = std::chrono::milliseconds(50);

// What each source does in one launch, and in each of its turns. An absent limit does not apply.
struct LaunchPlan {
  std::optional<std::int64_t> rounds;
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;
  std::optional<std::int64_t> turn_runs;
  std::optional<Duration> turn_time;
};

// What a way of timing needs when a round of kRound is too short for it.
struct LongTurns {
  Duration least{};
  bool unbroken = false;  // one turn a process, in which a queue can grow
  auto operator<=>(const LongTurns&) const = default;
};

// What a source goes through, where that is more than one input.
struct SampleSet {
  std::int64_t count = 1;
  bool all_despite_duration = false;  // a fixed duration stretches until each has been timed
};

// What a source goes through, where its runs are the steps of a sequence that must be made whole.
struct Sequence {
  std::int64_t steps = 1;
  Duration time{};  // of them all
};

// The time that each source gets, unless --max-time says otherwise.
struct Budget {
  Duration usual = std::chrono::seconds(4);
  Duration stretched = std::chrono::seconds(60);  // for a model too slow for an interval in the usual one
  std::int64_t launches = 8;                      // for which it leaves room
};

inline constexpr Budget kSequenceBudget{std::chrono::seconds(20), std::chrono::seconds(50)};

// Seldom spent, since timing stops as soon as the limit is decided.
inline constexpr Budget kGateBudget{std::chrono::seconds(30), std::chrono::seconds(60), 6};

// The limits for whose rulings a gate waits.
struct GateLimits {
  bool any = false;
  std::optional<double> margin;   // how much slower than its baseline a source may be, as a share
  std::vector<double> bounds_ns;  // on its own time
};

struct Warmup {
  Duration cap{};
  Duration longest_run{};  // after a slower first run, the budget has room for timed runs alone
};

struct TimingState {
  std::int64_t launches = 0;  // that have ended
  Duration elapsed{};
  Duration last_launch{};
  std::optional<double> half_width;  // of the widest interval that leaves a question open
};

// Whether a ratio's interval, from so many launches, is small beside its distance from the margin.
bool is_clear(const Estimate& ratio, std::int64_t launches, double margin);

class Schedule {
 public:
  // `compared` is false if no source has a baseline. The default budget grows to suit a meter's `least_turn`.
  Schedule(const TimingOptions& options, std::int64_t sources, bool compared = true, Duration least_turn = {},
           Budget each = {});

  std::optional<double> precision() const;
  Warmup warmup() const;

  // `setup` is what starting these sources took, and `paces` what one run of each takes.
  LaunchPlan plan(std::int64_t launch, Duration setup, std::span<const Duration> paces) const;

  // The same where each source must make the same runs, of the same samples.
  LaunchPlan plan_samples(std::int64_t launch, Duration setup, std::span<const Duration> paces,
                          SampleSet samples) const;

  // The same for `count` sources that need long turns.
  LaunchPlan plan_long_turns(const TimingState& now, Duration setup, std::int64_t count, LongTurns turns) const;

  // The same for sources that each make the same whole sequences, for at least `least_turn`. --iterations counts those.
  LaunchPlan plan_sequences(std::int64_t launch, Duration setup, std::span<const Duration> paces,
                            std::span<const Sequence> sequences, Duration least_turn) const;

  bool out_of_time(Duration elapsed) const { return elapsed >= limit_; }
  std::optional<StopReason> stop_reason(const TimingState& state) const;

  // Roughly how much is done, from 0 to 1.
  double progress(const TimingState& state) const;

 private:
  std::int64_t fixed_launches() const;
  LaunchPlan fixed_plan(std::int64_t launch, Duration slowest) const;

  TimingOptions options_;
  std::int64_t sources_;
  bool compared_;
  std::int64_t launches_;
  Duration budget_;
  Duration limit_;  // to which the budget may stretch
};

}  // namespace nndyno

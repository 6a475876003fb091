// Who is timed when. It knows no worker and no real clock, so that a simulation can stand in for both.
#pragma once

#include <functional>

#include "nndyno/core/error.h"
#include "nndyno/engine/timing/schedule.h"
#include "nndyno/stats/rounds.h"

namespace nndyno {

// How much one turn may do. It ends at whichever limit comes first.
struct Turn {
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;
  std::optional<std::int32_t> cpu;
  Duration at{};
  Duration wake{};                           // untimed runs first, for a device that has been idle
  std::optional<std::int64_t> first_sample;  // counted round and round
  bool metered = false;                      // a meter sees all that it does, so it must make no untimed run
};

// One thing that is timed, in one process after another.
class RoundSource {
 public:
  virtual ~RoundSource() = default;

  // Starts a fresh process, and takes it through load, compile, the first run and warm-up.
  virtual void start(const Warmup& warmup) = 0;
  // Asks for a turn ahead of its take(), so that a far device goes from turn to turn without waiting for us.
  virtual void order(const Turn& turn) = 0;
  // Times one round, and returns how many runs it made.
  virtual std::int64_t take(const Turn& turn) = 0;
  virtual void stop() = 0;

  virtual bool active() const = 0;               // until it fails
  virtual bool sound() const = 0;                // it was timed, and has not failed through a fault of its own
  virtual const std::string& group() const = 0;  // times are compared only within one
  virtual Duration pace() const = 0;             // of one run, as last seen
  virtual Duration turn_time() const = 0;        // of the last turn, by the worker's clock
  virtual std::optional<std::int32_t> only_cpu() const = 0;  // where it last ran, if it has one thread
  virtual std::int64_t memory_needed() const = 0;
  virtual std::optional<LongTurns> long_turns() const = 0;
  virtual SampleSet samples() const { return {}; }
  virtual std::optional<Sequence> sequence() const { return std::nullopt; }  // of all the sources, or of none

  virtual GateLimits awaited() const { return {}; }

  virtual Basis basis() const = 0;
  virtual RoundMedians rounds(Basis of) const = 0;
  virtual Estimate figure() const = 0;  // on its basis

  // Whether its runs hold the copies to and from an accelerator, which another's may leave out.
  virtual bool copies_in_run() const { return false; }
  // Whether an application has such copies to make, inside its runs or around them.
  virtual bool moves_tensors() const { return copies_in_run(); }
  // The rounds with the writing of inputs and the reading of outputs added, where those were timed.
  virtual std::optional<RoundMedians> totals() const { return std::nullopt; }
};

// Measures what the whole device spends on a turn. With one, each process takes a single long turn.
class TurnMeter {
 public:
  virtual ~TurnMeter() = default;

  virtual Duration least_turn() const = 0;
  // Before a launch's turns, while every source is stopped.
  virtual void begin_turns() = 0;
  // Straight after each of them. `time` is how long the source worked.
  virtual void end_turn(const RoundSource& source, std::int64_t launch, std::int64_t runs, Duration time) = 0;
  virtual bool failed() const = 0;

  virtual std::optional<Estimate> figure(const RoundSource& source) const = 0;
  virtual std::optional<Estimate> ratio(const RoundSource& baseline, const RoundSource& other) const = 0;
};

struct SchedulerContext {
  std::function<Duration()> clock;
  Observer observer;
  std::int64_t available_bytes = 0;
  std::optional<Duration> round_trip;  // to a far device
  std::uint64_t seed = 0;
  TurnMeter* meter = nullptr;
};

struct ScheduleOutcome {
  Stop stop;
  std::int64_t launches = 0;
  bool interleaved = true;  // all the sources fitted in memory at once
};

// Each launch gives every source a fresh process. Within it they take short turns in shuffled order.
ScheduleOutcome take_turns(std::span<RoundSource* const> sources, const TimingOptions& options,
                           const SchedulerContext& context);

// The first that is sound: in the group of `member`, or of all. Null if there is none.
const RoundSource* baseline_of(std::span<RoundSource* const> sources, const RoundSource* member = nullptr);

// One that misses its rate turns the question to throughput.
inline Basis basis_of(const RoundSource& baseline, const RoundSource& other) {
  return std::max(baseline.basis(), other.basis());
}

// Whether tensors move on either side, and both have totals.
bool compares_totals(const RoundSource& baseline, const RoundSource& other);

std::optional<Estimate> ratio_of(const RoundSource& baseline, const RoundSource& other);

}  // namespace nndyno

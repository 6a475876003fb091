// The ways of timing. Each is a class in this folder, with a request of its own for the worker.
#pragma once

#include <functional>
#include <memory>

#include "nndyno/engine/options.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/run_tally.h"
#include "nndyno/engine/timing/scheduler.h"

namespace nndyno {

class SameStart;

class TimingMode {
 public:
  virtual ~TimingMode() = default;

  virtual void before_process() {}
  // Before each process's first run.
  virtual void note_steps(const std::vector<protocol::Step>& /*steps*/) {}
  // After it.
  virtual void begin_process(Session& /*session*/, const protocol::Bind& /*bind*/) {}
  // What it needs run besides the usual warm-up, within that time. Returns how many runs it made.
  virtual std::int64_t warm_up(Worker& /*worker*/, Duration /*most*/) const { return 0; }
  // Asks the worker for a round, whose reply is a RoundTimes.
  virtual void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const = 0;
  // Asks for a long turn, and then for each next part of it. The second is false if that part was the last.
  virtual void begin_long_turn(Worker& worker, const protocol::Round& round) { send(worker, round, std::nullopt); }
  virtual bool go_on(Worker& worker, const protocol::RoundTimes& part) {
    if (part.unfinished) worker.send(protocol::NextPart{});
    return part.unfinished;
  }
  // Takes a timed round, or its next part, which `record` has counted already.
  virtual void add(const protocol::RoundTimes& /*times*/, RoundRecord& /*record*/) {}
  // Adds its own figures and warnings to a result that has its latency and its processes.
  virtual void finish(Result& /*result*/) const {}

  // How long the worker may idle by design before a run.
  virtual Duration gap() const { return {}; }
  // Absent if short turns suit it.
  virtual std::optional<LongTurns> long_turns(Duration /*latency*/) const { return std::nullopt; }
  // How long a long turn took from the work that was asked for.
  virtual Duration time_spent(const protocol::Round& /*round*/, const RoundRecord& record) const {
    return record.span_ns.value_or(Duration());
  }
  virtual SampleSet samples() const { return {}; }
  // If so the copies vary too, and the writing is on the clock.
  virtual bool shapes_vary() const { return false; }
  // Over several samples, the one time that stands for each process.
  virtual RoundMedians process_times() const { return {}; }
  // Latency, unless throughput is what there is to know.
  virtual Basis basis() const { return Basis::latency; }
  // If so no other job is loaded beside it, and its long turn is one run after another.
  virtual bool runs_alone() const { return false; }
  virtual std::int64_t model_copies() const { return 1; }
  // If so it needs the steps at each begin_process(), and the copies and denormals are not timed apart.
  virtual bool times_its_writes() const { return false; }
};

using OutputsHandler = std::function<void(protocol::StepOutputs)>;

// With `check_every`, replies hold the outputs of every such pass through the steps, where they have changed.
std::unique_ptr<TimingMode> sequential_timing(Duration pause, std::optional<std::int64_t> check_every = std::nullopt);

struct SampleTimingOptions {
  Duration pause{};
  std::optional<std::int64_t> check_every;
  bool all_despite_duration = false;
  // Gets the outputs of the first process's second sample, and of the next for as long as it returns true.
  std::function<bool(protocol::StepOutputs)> later_outputs;
  std::shared_ptr<const RunAudio> audio = std::make_shared<RunAudio>();  // known by the first run
};

// Each step is a sample that needs no other before it. With only one, or a stream's chunks, it is sequential timing.
std::unique_ptr<TimingMode> sample_timing(SampleTimingOptions options);
// A label for each step. `first_outputs` gets those of all but the first.
std::unique_ptr<TimingMode> cycling_timing(Duration pause, const std::vector<std::string>& labels,
                                           OutputsHandler first_outputs);
std::unique_ptr<TimingMode> concurrent_timing(std::int64_t threads);
std::unique_ptr<TimingMode> timing_at_rate(std::int64_t threads, double rate);
// Each process makes the runs of `runs` for this long. The result gets their timeline.
std::unique_ptr<TimingMode> sustained_timing(std::unique_ptr<TimingMode> runs, Duration length, SameStart& start,
                                             Device& device, Result& result);

}  // namespace nndyno

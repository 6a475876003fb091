#pragma once

#include "nndyno/measure/setup/session.h"
#include "nndyno/measure/timing/schedule.h"
#include "nndyno/measure/timing/tallies.h"

namespace nndyno {

// What a job is timed on.
struct Workload {
  // The steps to go through, given the inputs as the runtime declares them.
  std::function<std::vector<protocol::Step>(const std::vector<TensorInfo>&)> steps;

  // Each of these may be left out.
  std::function<void(std::vector<Tensor>)> first_outputs;  // of the first run of the first process
  std::function<void(protocol::StepOutputs)> check;  // outputs of timed runs that it has not seen from this process
  std::int64_t check_every = 1;                      // passes through the steps
  std::function<std::string()> run_failure_hint;
  Traffic traffic;
  std::string group;  // times are compared only within one

  // A label for each step, if they are shapes to cycle through. `check` then gets the first outputs of all but the
  // first.
  std::vector<std::string> cycle;
};

// How much one turn may do. It ends at whichever limit comes first.
struct Turn {
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;
  std::optional<std::int32_t> cpu;
  Duration at{};
  Duration wake{};  // untimed runs first, for a device that has been idle
};

// One job being timed, in one worker process after another. A failure ends it, with the cause in the job's result.
class Contender {
 public:
  Contender(Job& job, Workload workload, const TimingOptions& options)
      : job_(&job),
        workload_(std::move(workload)),
        options_(&options),
        service_(workload_.traffic),
        cycle_(workload_.cycle) {}

  // Starts a fresh process, and takes it through load, compile, the first run and warm-up.
  void start(Device& device, const Warmup& warmup);

  // Asks for a turn ahead of its take(), so that a far device goes from turn to turn without waiting for us.
  void order(const Turn& turn);

  // Times one round, and returns how many runs it made.
  std::int64_t take(const Turn& turn);

  void stop() { session_.reset(); }

  // Writes what was measured into the job's result.
  void finish();

  Job& job() const { return *job_; }
  bool active() const { return job_->runnable(); }
  bool timed() const { return distribution_.count() > 0; }
  Duration pace() const { return latency_ + options_->pause; }  // of one run, as last seen
  std::int32_t cpu() const { return cpu_; }
  std::int64_t memory_needed() const;
  RoundMedians rounds() const { return round_medians(processes_); }
  Estimate median() const { return median_estimate(distribution_, rounds()); }
  const Traffic& traffic() const { return workload_.traffic; }
  const std::string& group() const { return workload_.group; }
  Duration least_round_on_lanes() const;

  // Throughput, unless the latency is what there is to know: one request at a time, or a rate that is kept.
  Basis basis() const;
  RoundMedians rounds(Basis of) const { return of == Basis::latency ? rounds() : times_per_request(processes_); }
  Estimate figure() const { return basis() == Basis::latency ? median() : throughput_estimate(processes_); }

  std::int64_t checked_runs() const { return checked_runs_; }
  Duration wall_time() const { return wall_time_; }
  Duration turn_time() const { return turn_time_; }  // of the last turn, by the worker's clock
  Duration foreign_time() const { return foreign_time_; }

 private:
  template <class Action>
  void guarded(Action action);
  void begin_process(Device& device);
  void take_first_outputs();
  void try_shapes(const protocol::Bind& bind);
  void warm_up(const Device& device, Duration cap);
  protocol::Round request_for(const Turn& turn, std::int64_t runs_done, Duration time_left) const;
  void time_round(const Turn& turn, RoundRecord& record);
  void serve_round(const Turn& turn, RoundRecord& record);
  void count(protocol::RoundTimes& times, RoundRecord& record, std::vector<double>& medians);
  bool cycles() const { return !workload_.cycle.empty(); }
  protocol::RoundTimes run(const protocol::Round& round);
  Costs costs() const;

  Job* job_;
  Workload workload_;
  const TimingOptions* options_;
  std::optional<Session> session_;

  std::vector<ProcessRecord> processes_;
  Distribution distribution_;
  ServiceTally service_;
  CycleTally cycle_;
  bool shared_ = false;
  protocol::CopyTimes copies_;
  Duration latency_{};
  Duration cpu_time_{};
  Duration wall_time_{};
  Duration foreign_time_{};
  Duration turn_time_{};
  std::int64_t ordered_ = 0;  // turns that have not been taken
  std::int32_t cpu_ = 0;
  std::int64_t unsettled_ = 0;
  std::int64_t checked_runs_ = 0;
  std::uint64_t printed_bytes_ = 0;
};

}  // namespace nndyno

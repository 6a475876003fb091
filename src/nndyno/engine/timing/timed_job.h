#pragma once

#include "nndyno/engine/timing/job_source.h"
#include "nndyno/engine/timing/modes/mode.h"
#include "nndyno/engine/timing/round_notes.h"

namespace nndyno {

// What a job is timed on.
struct Workload {
  // The steps to go through, given the inputs as the runtime declares them.
  std::function<std::vector<protocol::Step>(const std::vector<TensorInfo>&)> steps;
  std::unique_ptr<TimingMode> mode;
  // Each of these may be left out.
  std::function<void(std::vector<Tensor>)> first_outputs;  // of the first run of the first process
  OutputsHandler check;  // outputs of timed runs that it has not seen from this process
  std::function<std::string()> run_failure_hint;
  std::string group;  // times are compared only within one
  RoundExtras extras;
};

// One job being timed, in one worker process after another.
class TimedJob final : public JobSource {
 public:
  TimedJob(Job& job, Workload workload, const TimingOptions& options, Device& device)
      : job_(&job), workload_(std::move(workload)), options_(&options), device_(&device) {}

  void start(const Warmup& warmup) override;
  void order(const Turn& turn) override;
  std::int64_t take(const Turn& turn) override;
  void stop() override { session_.reset(); }
  void finish() override;

  bool active() const override { return job_->runnable(); }
  bool sound() const override { return timed() && (active() || cut_short(job_->result.status)); }
  const std::string& group() const override { return workload_.group; }
  Duration pace() const override { return latency_ + std::max(options_->pause, between_runs_); }
  Duration turn_time() const override { return turn_time_; }
  std::optional<std::int32_t> only_cpu() const override {
    return job_->target.threads == 1 ? std::optional(cpu_) : std::nullopt;
  }
  std::int64_t memory_needed() const override { return memory_needed_by(*job_, processes_, mode().model_copies()); }
  std::optional<LongTurns> long_turns() const override { return mode().long_turns(latency_); }
  SampleSet samples() const override { return mode().samples(); }

  std::optional<double> limit() const override { return workload_.extras.limit; }

  Basis basis() const override { return mode().basis(); }
  RoundMedians rounds(Basis of) const override;
  Estimate figure() const override;
  bool copies_in_run() const override;
  std::optional<RoundMedians> totals() const override;

  Job& job() const override { return *job_; }
  Estimate median() const override { return median_estimate(distribution_, round_medians(processes_)); }
  std::int64_t checked_runs() const { return checked_runs_; }
  Duration wall_time() const override { return wall_time_; }
  Duration foreign_time() const override { return foreign_time_; }

 private:
  TimingMode& mode() const { return *workload_.mode; }
  bool has_total() const { return !copies_ns_.empty() && !long_turns(); }
  bool timed() const { return distribution_.count() > 0; }
  template <class Action>
  void guarded(Action action);
  void begin_process();
  void take_first_outputs();
  void warm_up(Duration cap);
  protocol::Round round_for(const Turn& turn, std::int64_t runs_done, Duration time_left) const;
  protocol::RoundTimes receive(const protocol::Round& round);
  void take_short_turn(const Turn& turn, RoundRecord& record);
  void take_long_turn(const Turn& turn, RoundRecord& record);
  void count(protocol::RoundTimes& times, RoundRecord& record, std::vector<double>& medians);
  Costs costs() const;

  Job* job_;
  Workload workload_;
  const TimingOptions* options_;
  Device* device_;
  std::optional<Session> session_;
  std::vector<ProcessRecord> processes_;
  RoundNotes notes_;  // of this turn
  Distribution distribution_;
  protocol::CopyTimes copies_;
  std::map<std::size_t, double> copies_ns_;  // both together, for each process in which they were timed
  Duration latency_{};
  Duration between_runs_{};  // feeding and checking samples, which a plan that counts runs must allow for
  Duration sampled_time_{};
  std::int64_t sampled_runs_ = 0;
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

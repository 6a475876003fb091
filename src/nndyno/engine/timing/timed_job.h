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

// A model's runs, in whichever mode its workload has.
class TimedJob final : public JobSource {
 public:
  TimedJob(Job& job, Workload workload, const TimingOptions& options, Device& device)
      : JobSource(job, workload.group, workload.extras, options, device), workload_(std::move(workload)) {}

  void start(const Warmup& warmup) override;
  void order(const Turn& turn) override;
  std::int64_t take(const Turn& turn) override;
  void stop() override { session_.reset(); }
  void finish() override;

  Duration pace() const override { return latency_ + std::max(options_->pause, between_runs_); }
  std::int64_t memory_needed() const override {
    return mode().runs_alone() ? INT64_MAX : memory_for(mode().model_copies());
  }
  std::optional<LongTurns> long_turns() const override { return mode().long_turns(latency_); }
  SampleSet samples() const override { return mode().samples(); }

  Basis basis() const override { return mode().basis(); }
  RoundMedians rounds(Basis of) const override;
  Estimate figure() const override;
  bool copies_in_run() const override;
  std::optional<RoundMedians> totals() const override;

  std::int64_t checked_runs() const { return checked_runs_; }

 private:
  TimingMode& mode() const { return *workload_.mode; }
  bool has_total() const { return !copies_ns_.empty() && (!long_turns() || mode().runs_alone()); }
  bool timed() const { return runs_.count() > 0; }
  void attempt(const std::function<void()>& action);
  void begin_process();
  void take_first_outputs();
  void warm_up(Duration cap);
  protocol::Round round_for(const Turn& turn, std::int64_t runs_done, Duration time_left) const;
  protocol::RoundTimes receive(const protocol::Round& round);
  void take_short_turn(const Turn& turn, RoundRecord& record);
  void take_long_turn(const Turn& turn, RoundRecord& record);
  void count(protocol::RoundTimes& times, RoundRecord& record, std::vector<double>& medians);

  Workload workload_;
  protocol::CopyTimes copies_;
  std::map<std::size_t, double> copies_ns_;  // both together, for each process in which they were timed
  Duration latency_{};
  Duration between_runs_{};  // feeding and checking samples, which a plan that counts runs must allow for
  Duration sampled_time_{};
  std::int64_t sampled_runs_ = 0;
  Duration cpu_time_{};
  std::int64_t ordered_ = 0;  // turns that have not been taken
  std::int64_t checked_runs_ = 0;
  std::uint64_t printed_bytes_ = 0;
};

}  // namespace nndyno

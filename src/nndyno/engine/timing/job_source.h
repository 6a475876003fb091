// A job that is timed in one worker process after another. Each way of making runs derives from it.
#pragma once

#include "nndyno/engine/guard.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/round_notes.h"
#include "nndyno/engine/timing/scheduler.h"
#include "nndyno/result/in_force.h"
#include "nndyno/result/rounds.h"

namespace nndyno {

class JobSource : public RoundSource {
 public:
  JobSource(Job& job, std::string group, RoundExtras extras, const TimingOptions& options, Device& device)
      : job_(&job), group_(std::move(group)), extras_(std::move(extras)), options_(&options), device_(&device) {}

  // Writes what was measured into the job's result.
  virtual void finish() = 0;

  bool active() const override { return job_->runnable(); }
  bool sound() const override { return runs_.count() > 0 && (active() || cut_short(job_->result.status)); }
  const std::string& group() const override { return group_; }
  Duration turn_time() const override { return turn_time_; }
  std::optional<std::int32_t> only_cpu() const override {
    return job_->target.threads == 1 ? std::optional(cpu_) : std::nullopt;
  }
  GateLimits awaited() const override { return extras_.awaited; }
  bool moves_tensors() const override { return nndyno::moves_tensors(job_->result.in_force); }

  Job& job() const { return *job_; }
  Estimate median() const { return median_estimate(runs_, round_medians(processes_)); }
  Duration wall_time() const { return wall_time_; }
  Duration foreign_time() const { return foreign_time_; }

 protected:
  // A failure ends the job, with the cause in its result. Returns whether there was one just now.
  bool fails_at(const std::function<void()>& action);
  void note_times(const protocol::RoundTimes& times);
  void add_round(RoundRecord round);
  // Gives the result its processes, its latency, and the costs that every way has.
  void record_processes() const;
  std::int64_t memory_for(std::int64_t copies) const;

  Job* job_;
  std::string group_;  // times are compared only within one
  RoundExtras extras_;
  const TimingOptions* options_;
  Device* device_;
  std::shared_ptr<Session> session_;
  std::vector<ProcessRecord> processes_;
  RoundNotes notes_;  // of this turn
  Distribution runs_;
  Duration turn_time_{};
  Duration wall_time_{};
  Duration foreign_time_{};
  std::int32_t cpu_ = 0;
  std::int64_t unsettled_ = 0;  // processes whose warm-up reached its cap
};

}  // namespace nndyno

#pragma once

#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"
#include "nndyno/measure/eval/batch.h"

namespace nndyno {

// One model on one target, on its way through the samples. An error ends it, goes into the job's result, and leaves
// what it has measured.
class ScoredJob {
 public:
  ScoredJob(Job& job, const Task& task, const EvalOptions& options) : job_(&job), task_(&task), options_(&options) {}

  void start(Device& device);
  bool running() const { return session_ && job_->runnable() && !out_of_time_; }

  // Runs and times the samples until the budget is spent.
  void take(const Batch::Serving& serving);

  // Runs samples that are not part of the measurement. Throws.
  std::vector<std::vector<Tensor>> try_out(const Batch::Serving& serving);

  // Puts its figures in the job's result. `unread` are the samples from which no batch was made.
  void finish(const std::vector<std::string>& broken, std::span<const std::int32_t> unread);

  Result& result() const { return job_->result; }
  const Recipe& recipe() const { return recipe_; }
  Duration last_run() const { return last_run_; }
  const ForeignLoad& load() const { return load_; }
  const RoundMedians& batch_medians() const { return batch_medians_; }

  // Those that it made, and those that count: with an empty one for each sample beyond the budget.
  Predictions reached() const { return Predictions(predictions_).first(reached_); }
  Predictions counted() const { return predictions_; }

  // Notes samples that came after its budget was spent.
  void miss(std::span<const Sample> samples);

 private:
  std::vector<protocol::Inference> infer(const protocol::Infer& request);
  bool breaks_rules(const std::optional<std::string>& problem);
  void note_output(EvalRecord& evaluation) const;

  Job* job_;
  const Task* task_;
  const EvalOptions* options_;
  std::optional<Session> session_;
  Recipe recipe_;
  std::optional<std::size_t> named_output_;
  ForeignLoad load_;
  std::vector<Prediction> predictions_;
  std::size_t reached_ = 0;
  Distribution runs_;
  RoundMedians batch_medians_{{}};
  Duration spent_{};
  Duration last_run_{};
  bool out_of_time_ = false;
};

}  // namespace nndyno

#pragma once

#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"
#include "nndyno/measure/eval/batch.h"
#include "nndyno/tasks/blank_outputs.h"

namespace nndyno {

// One model on one target, on its way through the samples. An error ends it, goes into the job's result, and leaves
// what it has measured.
class ScoredJob {
 public:
  ScoredJob(Job& job, const Task& task, const EvalOptions& options, std::size_t sample_count)
      : job_(&job),
        task_(&task),
        options_(&options),
        sample_count_(static_cast<std::int64_t>(sample_count)),
        likeness_(task.likeness()) {}

  void start(Device& device, const ModelFacts& model);
  bool running() const { return session_ && job_->runnable() && !out_of_time_; }

  // Runs and times the samples until the budget is spent.
  void take(const Batch::Serving& serving);

  // For a task without a truth: holds what it made of its last samples against what the first job did.
  void liken_to(const ScoredJob& first);

  // Runs samples that are not part of the measurement. Throws.
  std::vector<std::vector<Tensor>> try_out(const Batch::Serving& serving);

  // Puts its figures in the job's result. `unread` are the samples from which no batch was made.
  void finish(const std::vector<std::string>& broken, std::span<const std::int32_t> unread);

  Result& result() const { return job_->result; }
  const Recipe& recipe() const { return recipe_; }
  Duration last_run() const { return last_run_; }
  std::size_t output_bytes() const { return output_bytes_; }  // the most for one of its last samples
  const ForeignLoad& load() const { return load_; }
  const RoundMedians& batch_medians() const { return batch_medians_; }

  // Those that it made, and those that count: with an empty one for each sample beyond the budget.
  Predictions reached() const { return Predictions(predictions_).first(std::min(reached_, predictions_.size())); }
  Predictions counted() const { return predictions_; }

  // Notes samples that came after its budget was spent.
  void miss(std::span<const Sample> samples);

 private:
  std::vector<protocol::Inference> infer(const protocol::Infer& request);
  bool breaks_rules(const std::optional<std::string>& problem);
  void add_figures(const std::vector<std::string>& broken, std::span<const std::int32_t> unread);
  void note_sample(std::int32_t sample);
  void note_output(EvalRecord& evaluation) const;

  Job* job_;
  const Task* task_;
  const EvalOptions* options_;
  std::int64_t sample_count_;
  std::unique_ptr<Likeness> likeness_;
  std::vector<std::pair<Sample, std::vector<Tensor>>> latest_;  // for that
  std::size_t output_bytes_ = 0;
  std::uint32_t names_hash_ = 0;
  std::optional<Session> session_;
  Recipe recipe_;
  std::optional<std::size_t> named_output_;
  ForeignLoad load_;
  BlankOutputs blanks_;
  std::vector<Prediction> predictions_;
  std::size_t reached_ = 0;
  Distribution runs_;
  RoundMedians batch_medians_{{}};
  Duration spent_{};
  Duration last_run_{};
  bool out_of_time_ = false;
};

}  // namespace nndyno

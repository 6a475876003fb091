// What a command does for --against and its limits. Its calls come in the order of these members.
#pragma once

#include "nndyno/core/containers.h"
#include "nndyno/engine/plan.h"
#include "nndyno/engine/timing/schedule.h"
#include "nndyno/limits/limit.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/gate/history.h"

namespace nndyno {

// Throws for options that make no sense, whatever the models.
void check_gate(const GateOptions& options, const TimingOptions& timing, std::string_view command);

class Gate {
 public:
  using Margins = std::map<std::string, double>;

  Gate(std::optional<std::string> against, const LimitFlags& flags, Margins margins, Device& device);
  Gate(const GateOptions& options, Device& device);

  // Whether results are held against others.
  bool compares() const { return against_ || !margins_.empty(); }
  bool has_limits() const { return !margins_.empty() || !limits_.empty(); }
  const Limits& limits() const { return limits_; }

  GateLimits awaited() const;

  // Against a revision, each changed model follows its old version, and one that need not run is left out.
  std::vector<ModelPtr> models_to_run(std::vector<ModelPtr> models, const Named& sources);

  // A job for each signature of a model that has several, unless its target names one.
  std::vector<Job> with_each_signature(const std::vector<Job>& jobs) const;

  // Today's version of a model, which may be that model itself.
  const Model* today(const Model* model) const;

  // The first few of the jobs whose models this one's is compared with.
  std::vector<const Job*> peers_of(const Job& job, const std::vector<Job>& jobs) const;

  // Sets each pair of versions apart from the others. `group` is where the job would be without that. An old version's
  // target then names the weights that it had.
  std::string group_of(Job& job, const std::string& group);

  // Once every job has its group. Throws if a limit has nothing to compare.
  void check_pairs() const;

  // Adds a job for each model that was left out, after the others.
  void add_left_out(std::vector<Job>& jobs) const;

  // Once the document has the jobs' results.
  void judge(Document& document, const std::vector<Job>& jobs) const;

 private:
  using Baselines = std::map<std::size_t, std::size_t>;  // by the place of the result that is held to each

  const ModelHistory* history_with(const Model* model) const;
  bool is_old(const Job& job) const { return job.model && today(job.model.get()) != job.model.get(); }
  bool runs_unchanged() const;
  bool holds_to_baseline() const;
  void give_up(Result& result, const std::string& why) const;
  Baselines first_results(Document& document, const std::vector<Job>& jobs) const;
  Baselines old_versions(Document& document, const std::vector<Job>& jobs) const;
  void note_lone_version(Result& result, const ModelHistory& history, const Result* old) const;
  void hold_to_margins(Document& document, const Baselines& baselines) const;
  void warn_of_project_change(Document& document) const;

  std::optional<std::string> against_;
  LimitFlags flags_;
  Limits limits_;
  Margins margins_;
  Device& device_;
  std::optional<Revision> revision_;
  History history_;
  bool targets_named_ = false;
  std::vector<std::string> groups_;  // of each job that runs
  bool any_unrunnable_ = false;
};

}  // namespace nndyno

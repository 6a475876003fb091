// What `bench` and `generate` do for GateOptions. Their calls come in the order of these members.
#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/measure/bench.h"
#include "nndyno/measure/gate/history.h"

namespace nndyno {

// Throws for options that make no sense, whatever the models.
void check_gate(const GateOptions& options, const TimingOptions& timing);

class Gate {
 public:
  Gate(const GateOptions& options, Device& device) : options_(options), device_(device) {}

  // Whether results are held against others.
  bool compares() const { return options_.against || !options_.limits.empty(); }

  std::optional<double> latency_limit() const {
    return options_.limits.contains("latency") ? std::optional(options_.limits.at("latency")) : std::nullopt;
  }

  // Against a revision, each changed model follows its old version, and one that needs no timing is left out.
  std::vector<ModelPtr> models_to_time(std::vector<ModelPtr> models, const std::vector<std::string>& sources,
                                       const std::vector<Target>& targets);

  // Today's version of a model, which may be that model itself.
  const Model* today(const Model* model) const;

  // Sets each pair of versions apart from the others. `group` is where the job would be without that.
  std::string group_of(const Job& job, const std::string& group);

  // Once every job has its group. Throws if a limit has nothing to compare.
  void check_pairs() const;

  // Adds a job for each model that was left out, after the others.
  void add_untimed(std::vector<Job>& jobs);

  // Once the document has the jobs' results.
  void judge(Document& document, const std::vector<Job>& jobs) const;

 private:
  struct Pair {
    std::size_t old;
    std::size_t fresh;
  };

  const ModelHistory* history_with(const Model* model) const;
  bool is_old(const Job& job) const { return job.model && today(job.model.get()) != job.model.get(); }
  bool times_unchanged() const { return options_.max_latency || options_.max_memory_bytes; }
  std::vector<Pair> pairs_with_first(Document& document) const;
  std::vector<Pair> pairs_of_versions(Document& document, const std::vector<Job>& jobs) const;
  void note_lone_version(Result& result, const ModelHistory& history, const Result* old) const;
  void hold_to_each_other(Document& document, const std::vector<Pair>& pairs) const;
  void warn_of_project_change(Document& document) const;
  void record(Settings& settings) const;

  const GateOptions& options_;
  Device& device_;
  std::optional<Revision> revision_;
  History history_;
  bool targets_named_ = false;
  std::vector<std::string> groups_;  // of each job that is timed
  bool any_unrunnable_ = false;
};

}  // namespace nndyno

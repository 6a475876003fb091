// How candidates are measured: by bench or generate for their cost, and by eval for their quality.
#pragma once

#include "nndyno/measure/timing/options.h"
#include "nndyno/measure/tune/candidates.h"
#include "nndyno/limits/limit.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {

LimitFlags limit_flags_of(const TuneOptions& options);

// The jobs come with their last timings, from which the work is sized. The documents have a result for each job, in
// order. These throw what ends the whole run, such as Ctrl-C.
class Trials {
 public:
  // The options must be settled.
  Trials(const TuneOptions& options, Device& device) : options_(options), device_(device) {}

  // One short launch of each, on a few of the samples.
  Document heat(const Job& reference, std::vector<Job> jobs);
  // Several launches of each, which between them go through all the samples. They must have been timed.
  Document confirm(const Job& reference, std::vector<Job> jobs, std::int64_t launches);
  // The first job is the reference.
  Document check(std::vector<Job> jobs);

  // Guesses, for jobs that have been timed.
  Duration launch_time(const Job& job) const;
  Duration confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const;
  Duration check_time(const Job& job) const;

 private:
  struct Work {
    bool brief = true;
    std::int64_t launches = 1;
    std::int64_t runs = 1;  // of each launch
    Duration longest{};     // likewise
    InputOptions inputs;
  };

  bool generates() const { return task_kind(options_.eval.task).decodes; }
  bool limits(Aspect aspect) const;
  Duration start_time(const Job& job) const;
  std::int64_t confirm_runs(const std::vector<Job>& jobs, std::int64_t launches) const;
  Document time(const Job& reference, std::vector<Job> jobs, const Work& work);
  Document time_generations(std::vector<Job> jobs, const Work& work, TimingOptions timing);

  const TuneOptions& options_;
  Device& device_;
  std::uint64_t heats_ = 0;
  Duration last_launch_{};  // for each job of the last heat
};

}  // namespace nndyno

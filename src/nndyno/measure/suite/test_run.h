#pragma once

#include "nndyno/engine/pool.h"
#include "nndyno/engine/timing/timed_job.h"
#include "nndyno/measure/suite/golden.h"

namespace nndyno::suites {

// One test on one target: a pass through all its inputs, and then the checks of the runs that are timed.
class TestRun {
 public:
  // With `keep_all`, every run is kept for recording, and not only those that timing needs.
  TestRun(const Test& test, Job& job, bool keep_all);

  // `for_timing` also finds out whether the model has state. Otherwise the pass's own times are the latency.
  void pass_through(WorkerPool& pool, const Observer& observer, bool for_timing);

  Workload workload(std::int64_t check_every);
  void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

  // Gives the job's result its verdict.
  void finish();

  Job& job() const { return job_; }

  // The runs that are timed, and those to record, with what the target gave as `golden`.
  const std::vector<TestStep>& runs() const { return runs_; }
  const std::vector<TestStep>& recorded() const { return recorded_; }

 private:
  class Pass;

  const Test& test_;
  Job& job_;
  bool keep_all_;
  std::vector<TestStep> runs_;
  std::vector<TestStep> recorded_;
  bool stateful_ = true;
  bool repeatable_ = true;
  bool generated_ = false;
  GoldenCheck timed_;
  std::vector<std::string> problems_;
  std::optional<std::string> unfit_to_record_;
};

}  // namespace nndyno::suites

// Holds each job's outputs to those of the first job that runs the same function.
#pragma once

#include "nndyno/engine/timing/timed_samples.h"

namespace nndyno {

class OutputChecks {
 public:
  // There are conditions for each job.
  OutputChecks(std::span<Job> jobs, const std::vector<Conditions>& conditions, std::optional<double> tolerance,
               Device& device)
      : jobs_(jobs), conditions_(conditions), tolerance_(tolerance), device_(device) {}

  // The jobs whose outputs no other's can be held against.
  std::vector<std::string> uncompared() const;

  // Returns whether the answer to the next run is wanted.
  bool take(Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs);

  // Once the jobs are timed, fails those that disagreed and says what went unchecked.
  void judge(Document& document, const TimedSamples& samples);

 private:
  // Targets that call different signatures or methods run different functions.
  using Key = std::tuple<const Model*, std::string, std::string>;

  struct Reference {
    Job* job = nullptr;
    std::vector<std::vector<Tensor>> answers;  // to the first runs of its draw
    std::size_t bytes = 0;
  };

  struct Disagreement {
    std::size_t step;  // of a cycle
    std::size_t run;   // of its draw
    std::string problem;
  };

  const Conditions& conditions_of(const Job& job) const { return conditions_[&job - jobs_.data()]; }
  Key key_of(const Job& job, std::size_t step = 0) const;
  double tolerance(const Job& reference, const Job& job) const;
  void note_unreadable(const std::vector<Tensor>& answer, Job& job);
  void note_unchecked_samples(Job& job, const Drawn& drawn);
  std::vector<Tensor> answer_again(Job& job, const Drawn& drawn, std::size_t run) const;
  bool is_random(Job job, const Drawn& drawn, std::size_t run, const std::vector<Tensor>& answer) const;
  bool agrees_in_float32(const Job& reference, const Job& job, const Disagreement& where,
                         const TimedSamples& samples) const;
  void judge(Job& job, const Disagreement& disagreement, const TimedSamples& samples);
  void hold_to_tolerance(const Document& document, Job& job, const Job& reference) const;

  std::span<Job> jobs_;
  const std::vector<Conditions>& conditions_;
  std::optional<double> tolerance_;
  Device& device_;
  std::map<Key, Reference> references_;
  std::map<Job*, Disagreement> disagreements_;
  std::map<Job*, Warning> unchecked_;  // why its outputs, or some, were not compared
};

}  // namespace nndyno

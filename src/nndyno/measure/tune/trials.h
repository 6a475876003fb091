// How candidates are measured, for their cost and for their quality.
#pragma once

#include "nndyno/engine/options.h"
#include "nndyno/limits/limit.h"
#include "nndyno/measure/tune/candidates.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {

LimitFlags limit_flags_of(const TuneOptions& options);

// The jobs come with their last timings, from which the work is sized. The documents have a result for each job, in
// order. These throw what ends the whole run, such as Ctrl-C.
class Trials {
 public:
  virtual ~Trials() = default;

  // One short launch of each, on a few of the samples.
  virtual Document heat(const Job& reference, std::vector<Job> jobs) = 0;
  // Several launches of each, which between them go through all the samples. They must have been timed.
  virtual Document confirm(const Job& reference, std::vector<Job> jobs, std::int64_t launches) = 0;
  // One long run, from the temperature at which the search began.
  virtual Document sustain(const Job& reference, const Job& job) = 0;
  // The first job is the reference.
  virtual Document check(std::vector<Job> jobs) = 0;

  // A quantised copy of our own making, with more of its layers in float, so that this share of its error is left.
  // Null if there is none within `room`, a share of the way to the float model's cost. The clock stands still
  // meanwhile.
  virtual ModelPtr with_float_layers(const Job& reference, const Model& model, double error_share, double room) = 0;

  // Guesses, for jobs that have been timed.
  virtual Duration launch_time(const Job& job) const = 0;
  virtual Duration confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const = 0;
  virtual Duration check_time(const Job& job) const = 0;

  virtual Duration clock() const = 0;
};

// Samples may be timed in batches, but are scored one at a time.
EvalOptions scored_one_at_a_time(EvalOptions options, const Model& model);

class QuantizedCopies;

// The options must be settled. Quality is not judged on the samples that the copies, if any, were fitted on.
std::unique_ptr<Trials> trials_on(Device& device, const TuneOptions& options, QuantizedCopies* copies);

}  // namespace nndyno

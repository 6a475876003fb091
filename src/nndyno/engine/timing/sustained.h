// What --sustain adds around its way of timing. docs/sustained.md gives the method.
#pragma once

#include "nndyno/engine/options.h"
#include "nndyno/engine/plan.h"
#include "nndyno/stats/interval.h"

namespace nndyno {

// The share of a long run that passes before its runs count.
inline constexpr double kBeforeSettled = 2.0 / 3;

// Brings the device back to one temperature before each long run.
class SameStart {
 public:
  // `worked` says that the device has been at work since it read `celsius`.
  explicit SameStart(std::optional<double> celsius, bool worked = false) : celsius_(celsius), worked_(worked) {}

  // The two share one limit on the wait. The result gets a warning if the device cannot be brought there.
  void before_load(Device& device, Duration run, Result& result);
  void before_run(Device& device, Duration run, Result& result);

 private:
  std::optional<double> celsius_;
  bool worked_;
  Duration waited_{};  // before the last load
};

// The fixed work by which the scheduler gives each process one long run.
TimingOptions as_fixed_work(TimingOptions options);

// Adds the figures of the result's timeline, and a warning if it had not settled.
void sum_up_timeline(Result& result);

// What an application pays for a run at the end of a long one, with any copies.
Estimate settled_cost(const Result& result);

// Puts the jobs' comparisons on that, and takes back what is said of runs that take turns.
void compare_settled(std::span<Job> jobs, std::vector<Warning>& warnings);

}  // namespace nndyno

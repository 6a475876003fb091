// From a profiler's events to each operator's typical time.
#pragma once

#include "nndyno/formats/work.h"
#include "nndyno/result/document.h"

namespace nndyno::profiling {

// The runs after the warm-ups, numbered through all the processes.
struct RunTimes {
  std::vector<OperatorTime> operators;
  std::vector<Duration> runs;              // by our own clock
  std::vector<std::int64_t> process_ends;  // the number of runs when each process ended
  std::size_t samples = 1;
};

struct Profiled {
  Profile profile;
  std::vector<std::vector<double>> by_process;     // each operator's typical time in each
  std::vector<double> unprofiled_ns;               // a run's, in the turns beside each
  std::vector<CountedLayer> layers;                // of the model's file, if its format has counts
  std::vector<std::optional<std::size_t>> places;  // of each operator among those
};

Profiled profile_of(const RunTimes& measured);

// The runs go round `samples`, which differ in cost. Each counts once, and its median guards it against a stall.
double typical_of(const std::vector<double>& runs, std::size_t samples);

// A profiler's own work is partly inside each operator's time, which would make the side with more operators seem
// slower. Takes from each call in `by_process` an equal share of what the operators exceed an unprofiled run by.
void take_out_cost_of_calls(Profiled& profiled);

// LiteRT's profiler on a GPU makes a run many times as long, all of it between the operators, whose own times are true.
bool is_mostly_overhead(const Profile& profile);

// Makes the shares those of a run without the profiler.
void leave_overhead_out(Profile& profile);

}  // namespace nndyno::profiling

// Statistics of measurements that were taken at different times, and so cannot be paired round by round.
#pragma once

#include "nndyno/stats/interval.h"

namespace nndyno {

// A positive figure from each process, run by run.
using Runs = std::vector<std::vector<double>>;

inline constexpr std::size_t kFewestSamples = 3;

// What is independent in them: each run's geometric mean if there are enough runs, and otherwise the processes.
std::vector<double> independent_samples(const Runs& runs);

// Moves both ends of the interval out by a factor of 1 + drift, for a change in the machine's speed that no number of
// samples averages away.
Estimate widened(Estimate ratio, double drift);

// The ratio of two geometric means, with Welch's interval widened so.
Estimate unpaired_ratio(std::span<const double> before, std::span<const double> after, double drift, double confidence);

// How far a machine's speed strayed to either side of its middle, as a share: half the way from the 10th percentile of
// these times to the 90th.
double wander_of(std::vector<double> times);

// The difference of two independent estimates, by Zou and Donner's method from their 95% intervals.
Estimate unpaired_difference(const Estimate& before, const Estimate& after, double confidence);

}  // namespace nndyno

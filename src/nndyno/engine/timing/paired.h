#pragma once

#include "nndyno/engine/timing/timed_job.h"

namespace nndyno {

struct PairedOutcome {
  Stop stop;
  std::vector<Warning> warnings;
};

// Times the jobs in turns, and writes their latencies and their ratios to the first of their group into their results.
// If the options ask, it does the same for energy, and throws bad_input where that cannot be read.
// `first_index` is the place of the first job's result in the document.
PairedOutcome time_in_pairs(std::span<JobSource* const> jobs, const TimingOptions& options, Device& device,
                            const Machine& machine, std::uint64_t seed, std::size_t first_index = 0);

template <std::derived_from<JobSource> Source>
PairedOutcome time_in_pairs(std::vector<Source>& jobs, const TimingOptions& options, Device& device,
                            const Machine& machine, std::uint64_t seed, std::size_t first_index = 0) {
  std::vector<JobSource*> sources(jobs.size());
  std::ranges::transform(jobs, sources.begin(), [](Source& job) { return &job; });
  return time_in_pairs(std::span(std::as_const(sources)), options, device, machine, seed, first_index);
}

Comparison comparison_of(const Estimate& ratio, double margin, std::size_t baseline);

}  // namespace nndyno

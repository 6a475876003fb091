// The parts of a result that timing fills in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/core/machine.h"
#include "nndyno/stats/distribution.h"
#include "nndyno/stats/rounds.h"

namespace nndyno {

struct Latency {
  double median_ns = 0;
  std::optional<double> low_ns;  // the median's 95% interval
  std::optional<double> high_ns;
  double mean_ns = 0;
  std::optional<double> stddev_ns;
  double min_ns = 0;
  std::optional<double> p90_ns;
  std::optional<double> p99_ns;
  double max_ns = 0;
  std::int64_t count = 0;
  Histogram histogram;
  NNDYNO_FIELDS(median_ns, low_ns, high_ns, mean_ns, stddev_ns, min_ns, p90_ns, p99_ns, max_ns, count, histogram)
};

// This result's time over the baseline's.
struct Comparison {
  double ratio = 0;
  std::optional<double> low;
  std::optional<double> high;
  Verdict verdict = Verdict::inconclusive;
  double margin = 0;
  std::int64_t baseline = 0;  // its place in `results`
  NNDYNO_FIELDS(ratio, low, high, verdict, margin, baseline)
};

struct RoundRecord {
  Duration at_ns{};  // since timing began
  std::int64_t count = 0;
  double median_ns = 0;
  double mean_ns = 0;
  std::optional<std::vector<Duration>> samples_ns;  // left out of a long run
  NNDYNO_FIELDS(at_ns, count, median_ns, mean_ns, samples_ns)
};

struct ProcessRecord {
  Duration load_ns{};
  Duration compile_ns{};
  std::optional<Duration> first_run_ns;
  std::int64_t warmup_runs = 0;
  std::optional<MemoryUse> memory;
  std::vector<RoundRecord> rounds;
  NNDYNO_FIELDS(load_ns, compile_ns, first_run_ns, warmup_runs, memory, rounds)
};

// What a model costs besides its latency. Each time is a median.
struct Costs {
  double load_ns = 0;
  double compile_ns = 0;
  std::optional<double> first_run_ns;
  std::optional<double> write_inputs_ns;
  std::optional<double> read_outputs_ns;
  std::optional<double> cpu_ns;  // the mean for one run, over all threads
  std::optional<double> runs_per_second;
  std::optional<MemoryUse> memory;
  NNDYNO_FIELDS(load_ns, compile_ns, first_run_ns, write_inputs_ns, read_outputs_ns, cpu_ns, runs_per_second, memory)
};

NNDYNO_ENUM(StopReason, precision, max_time, fixed_work, interrupted, failed)

struct Stop {
  StopReason reason = StopReason::failed;
  Duration elapsed_ns{};
  std::optional<double> precision;  // asked for: half an interval's width, as a share
  std::optional<double> reached;
  NNDYNO_FIELDS(reason, elapsed_ns, precision, reached)
};

Latency latency_of(const Distribution& runs, const Estimate& median);
RoundMedians round_medians(const std::vector<ProcessRecord>& processes);

}  // namespace nndyno

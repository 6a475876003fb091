// The parts of a result that timing fills in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/core/internal.h"
#include "nndyno/core/machine.h"
#include "nndyno/core/runtime.h"
#include "nndyno/core/tensor.h"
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
  std::optional<double> mean_low_ns;  // the mean's 95% interval, over several samples
  std::optional<double> mean_high_ns;
  NNDYNO_FIELDS(median_ns, low_ns, high_ns, mean_ns, stddev_ns, min_ns, p90_ns, p99_ns, max_ns, count, histogram,
                mean_low_ns, mean_high_ns)
};

struct Throughput {
  double per_second = 0;
  std::optional<double> low;  // its 95% interval
  std::optional<double> high;
  std::int64_t concurrency = 1;
  std::optional<bool> shared;  // the threads had one compiled model, and not a copy each

  // At a fixed rate.
  std::optional<double> rate;
  std::optional<bool> kept;
  std::optional<double> service_ns;  // the mean run, without the wait before it
  std::optional<std::int64_t> unserved;
  NNDYNO_FIELDS(per_second, low, high, concurrency, shared, rate, kept, service_ns, unserved)
};

// One shape of a cycle. Each time is a median.
struct ShapeRecord {
  std::string label;
  std::vector<TensorInfo> inputs;
  Latency latency;  // of writing the inputs and running, straight after another shape
  double write_ns = 0;
  double run_ns = 0;
  double repeat_ns = 0;  // of both, straight after the same shape
  double change_ns = 0;
  NNDYNO_FIELDS(label, inputs, latency, write_ns, run_ns, repeat_ns, change_ns)
};

// Of a result that a sweep, a cycle, a concurrency or a rate sets apart from a plain one.
struct Point {
  std::string model;   // the name that a plain result has
  std::string target;  // without the swept options
  Settings values;     // of the swept keys
  NNDYNO_FIELDS(model, target, values)
};

NNDYNO_ENUM(Basis, latency, throughput)

// This result's time over the baseline's. On throughput, the time is one over that.
struct Comparison {
  double ratio = 0;
  std::optional<double> low;
  std::optional<double> high;
  Verdict verdict = Verdict::inconclusive;
  double margin = 0;
  std::int64_t baseline = 0;  // its place in `results`
  Basis of = Basis::latency;
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(ratio, low, high, verdict, margin, baseline, of, cannot_tell)
};

struct RoundRecord {
  Duration at_ns{};  // since timing began
  std::int64_t count = 0;
  double median_ns = 0;
  double mean_ns = 0;
  std::optional<std::vector<Duration>> samples_ns;  // left out of a long run
  std::optional<Duration> span_ns;                  // in which request threads served its requests
  std::optional<std::int64_t> first_sample;         // its place in the shuffled order
  std::optional<double> held_ns;                    // the round's time for each run, less what it waited for a core
  std::optional<double> yardstick_ns;               // of a fixed workload, straight after it
  NNDYNO_FIELDS(at_ns, count, median_ns, mean_ns, samples_ns, span_ns, first_sample, held_ns, yardstick_ns)
};

struct ProcessRecord {
  Duration load_ns{};
  Duration compile_ns{};
  std::optional<Duration> first_run_ns;
  std::int64_t warmup_runs = 0;
  std::optional<MemoryUse> memory;
  std::vector<RoundRecord> rounds;
  std::optional<std::map<std::string, double>> metrics;  // its own values of those of the result
  std::optional<double> sample_mean_ns;                  // over several samples, the mean of each one's median
  std::optional<std::string> yardstick;                  // which build of that workload its rounds timed
  NNDYNO_FIELDS(load_ns, compile_ns, first_run_ns, warmup_runs, memory, rounds, metrics, sample_mean_ns, yardstick)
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
  std::optional<double> items_per_second;  // where a run takes a batch
  std::optional<double> total_ns;          // writing, the median run and reading
  NNDYNO_FIELDS(load_ns, compile_ns, first_run_ns, write_inputs_ns, read_outputs_ns, cpu_ns, runs_per_second, memory,
                items_per_second, total_ns)
};

NNDYNO_ENUM(StopReason, precision, max_time, fixed_work, interrupted, failed)

struct Stop {
  StopReason reason = StopReason::failed;
  Duration elapsed_ns{};
  std::optional<double> precision;  // asked for: half an interval's width, as a share
  std::optional<double> reached;
  NNDYNO_FIELDS(reason, elapsed_ns, precision, reached)
};

NNDYNO_INTERNAL Latency latency_of(const Distribution& runs, const Estimate& median);
NNDYNO_INTERNAL RoundMedians round_medians(const std::vector<ProcessRecord>& processes);

// For rounds on request threads, one over the throughput, in nanoseconds: of each round, and of a whole process if it
// has any.
NNDYNO_INTERNAL RoundMedians times_per_request(const std::vector<ProcessRecord>& processes);
NNDYNO_INTERNAL std::optional<double> time_per_request(const ProcessRecord& process);

// In requests a second. At least one process must have served some.
NNDYNO_INTERNAL Estimate throughput_estimate(const std::vector<ProcessRecord>& processes);

}  // namespace nndyno

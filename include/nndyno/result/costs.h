// The parts of a result that say what a model costs in time, memory and energy. docs/result.schema.json describes each
// key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/result/quality.h"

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

// A stretch of one long run.
struct SustainedReading {
  std::int64_t process = 0;
  Duration at_ns{};  // since that run began
  std::int64_t count = 0;
  double mean_ns = 0;
  std::optional<double> temperature_c;
  NNDYNO_FIELDS(process, at_ns, count, mean_ns, temperature_c)
};

// docs/sustained.md gives the method. The figures are absent if no run reached its end.
struct Sustained {
  Duration duration_ns{};
  std::optional<double> start_ns;
  std::optional<double> end_ns;  // the mean run of the last third
  std::optional<double> low_ns;  // its 95% interval
  std::optional<double> high_ns;
  bool settled = false;
  std::optional<double> fell_at_ns;
  std::optional<double> fell_at_c;
  std::optional<double> start_temperature_c;
  std::optional<double> end_temperature_c;
  std::vector<SustainedReading> timeline;
  NNDYNO_FIELDS(duration_ns, start_ns, end_ns, low_ns, high_ns, settled, fell_at_ns, fell_at_c, start_temperature_c,
                end_temperature_c, timeline)
};

NNDYNO_ENUM(Basis, latency, throughput, settled)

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

NNDYNO_ENUM(StopReason, precision, max_time, fixed_work, interrupted, failed, decided)

struct Stop {
  StopReason reason = StopReason::failed;
  Duration elapsed_ns{};
  std::optional<double> precision;  // asked for: half an interval's width, as a share
  std::optional<double> reached;
  NNDYNO_FIELDS(reason, elapsed_ns, precision, reached)
};

NNDYNO_ENUM(EnergyVerdict, inconclusive, same, less, more)

// docs/energy.md gives the method. What could not be measured is absent.
struct Energy {
  std::string source;
  std::string covers;
  std::optional<double> idle_watts;

  // Net of idle, each with its 95% interval.
  std::optional<double> joules_per_run;
  std::optional<double> joules_low;
  std::optional<double> joules_high;
  std::optional<double> watts;
  std::optional<double> watts_low;
  std::optional<double> watts_high;

  // Over the joules of the baseline that the result's comparison names.
  std::optional<double> ratio;
  std::optional<double> ratio_low;
  std::optional<double> ratio_high;
  std::optional<EnergyVerdict> verdict;
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(source, covers, idle_watts, joules_per_run, joules_low, joules_high, watts, watts_low, watts_high,
                ratio, ratio_low, ratio_high, verdict, cannot_tell)
};

NNDYNO_ENUM(CachePlace, none, inside, in_place, fed_back)

struct Generation {
  std::int64_t prompt_tokens = 0;
  std::int64_t new_tokens = 0;
  std::int64_t depth = 0;
  CachePlace cache = CachePlace::none;
  std::optional<std::int64_t> capacity;
  std::optional<std::int64_t> kv_cache_bytes;
  std::int64_t count = 0;

  double first_token_ns = 0;
  double prefill_tokens_per_s = 0;
  std::optional<double> decode_tokens_per_s;
  std::optional<double> gap_p90_ns;
  double load_time_ns = 0;
  double peak_memory_bytes = 0;
  std::map<std::string, Bounds> intervals;
  std::optional<Comparison> first_token_comparison;

  std::vector<double> gaps_ns;
  std::optional<std::int64_t> worst_position;

  std::vector<std::int64_t> prompt;
  std::vector<std::int64_t> tokens;
  std::optional<std::string> text;
  std::optional<std::int64_t> shared_tokens;
  NNDYNO_FIELDS(prompt_tokens, new_tokens, depth, cache, capacity, kv_cache_bytes, count, first_token_ns,
                prefill_tokens_per_s, decode_tokens_per_s, gap_p90_ns, load_time_ns, peak_memory_bytes, intervals,
                first_token_comparison, gaps_ns, worst_position, prompt, tokens, text, shared_tokens)
};

// features, encoder, first_token or later_tokens. The time is the mean over the samples.
struct PartRecord {
  std::string name;
  double mean_ns = 0;
  std::optional<Bounds> interval;
  std::optional<Comparison> comparison;
  NNDYNO_FIELDS(name, mean_ns, interval, comparison)
};

// Of an encoder with its decoder.
struct PartsRecord {
  std::vector<PartRecord> times;
  std::optional<std::string> text;  // that it wrote for the sample that was timed first
  NNDYNO_FIELDS(times, text)
};

NNDYNO_ENUM(Goal, latency, first_answer, memory, energy, throughput, decode, sustained)

// In the order in which they are shown.
NNDYNO_ENUM(Standing, chosen, tied, behind, reference, rejected, failed, untried)

struct CandidateRecord {
  Standing standing = Standing::untried;
  std::optional<std::string> why;
  std::optional<double> value;  // of the goal
  std::optional<Bounds> interval;
  std::optional<double> ratio;  // of its cost to the choice's
  std::optional<Bounds> ratio_interval;
  std::int64_t launches = 0;  // in the search
  bool confirmed = false;
  std::optional<std::string> quality_of;  // the target on which its quality was measured, if another
  NNDYNO_FIELDS(standing, why, value, interval, ratio, ratio_interval, launches, confirmed, quality_of)
};

struct Recommendation {
  std::string name;
  std::string target;
  std::int64_t result = 0;  // its place in `results`
  NNDYNO_FIELDS(name, target, result)
};

struct SearchRecord {
  Goal goal = Goal::latency;
  std::int64_t reference = 0;                       // for quality, as a place in `results`
  std::optional<std::int64_t> baseline;             // the same, with the choice's threads
  std::vector<std::string> limits;                  // as flags
  std::optional<std::string> cannot_tell;           // why there is no choice, although a candidate may keep the limits
  std::optional<std::int64_t> calibration_samples;  // with --quantize; no candidate was judged on them
  std::optional<std::string> saved;                 // the chosen model's source in the folder of --save
  NNDYNO_FIELDS(goal, reference, baseline, limits, cannot_tell, calibration_samples, saved)
};

// Whether a result is on both sides of a comparison, and runs on each.
NNDYNO_ENUM(Presence, kept, added, fixed, still_failing, vanished, broke, unchanged)
// `metric` is any other figure, which FigureChange::metric then names.
NNDYNO_ENUM(Quantity, latency, load_time, memory, accuracy, time_per_request, metric)
NNDYNO_ENUM(ChangeVerdict, inconclusive, same, better, worse)

// A change is a share of the old value, but for accuracy, where it is the difference of two shares.
struct FigureChange {
  Quantity of = Quantity::latency;
  double old = 0;
  double new_ = 0;
  double change = 0;
  std::optional<Bounds> interval;  // 95%, and widened by `drift`
  ChangeVerdict verdict = ChangeVerdict::inconclusive;
  bool paired = false;  // image by image, or in runs that took turns
  std::optional<double> drift;
  std::optional<double> limit;
  std::optional<double> worse_by_at_least;  // allowing for the number of figures that have a limit
  std::optional<std::string> metric;
  std::optional<double> machine_change;    // by the yardstick; `change` is net of it
  std::optional<bool> undecided;           // measured so far beyond the limit that it fails, however uncertain
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(of, old, new_, change, interval, verdict, paired, drift, limit, worse_by_at_least, metric,
                machine_change, undecided, cannot_tell)

  bool fails() const { return limit && (worse_by_at_least > limit || undecided == true); }
};

// Something besides the figures, which may explain them.
struct Difference {
  std::string what;
  std::string old;
  std::string new_;
  NNDYNO_FIELDS(what, old, new_)
  auto operator<=>(const Difference&) const = default;
};

struct Change {
  Presence fate = Presence::kept;
  std::int64_t old_runs = 0;
  std::int64_t new_runs = 0;
  std::vector<FigureChange> figures;
  std::vector<Difference> differences;
  std::optional<std::string> old_name;  // of a model that was renamed or replaced
  NNDYNO_FIELDS(fate, old_runs, new_runs, figures, differences, old_name)
};

}  // namespace nndyno

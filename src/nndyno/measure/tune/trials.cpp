#include "nndyno/measure/tune/trials.h"

#include <algorithm>
#include <cmath>

#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/tasks/evaluate.h"
#include "nndyno/measure/planned.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLaunchWork = 100ms;  // of timed runs, for the first job
constexpr std::int64_t kFewRuns = 4;
constexpr std::int64_t kManyRuns = 2000;  // more would only keep the host busy counting

std::int64_t runs_in(Duration time, Duration pace) { return std::clamp(time / pace, kFewRuns, kManyRuns); }

Duration pace_of(const Result& result) { return std::max(Duration(std::llround(result.latency->mean_ns)), 1ns); }

Duration longest_launch(const Result& result) { return 3 * std::max(kLaunchWork, kFewRuns * pace_of(result)); }

std::int64_t sample_count_of(const Result& result, const InputOptions& options) {
  return result.samples ? std::min(result.samples->count, options.count.value_or(INT64_MAX)) : 1;
}

std::int64_t batch_in(const Result& result) { return result.samples ? result.samples->batch : 1; }

Document unless_cut_short(Document document) {
  for (const Result& result : document.results) {
    if (cut_short(result.status) && result.fault) throw WorkerError(*result.fault);
  }
  return document;
}

}  // namespace

LimitFlags limit_flags_of(const TuneOptions& options) {
  LimitFlags flags = limit_flags_of(options.eval);
  std::tie(flags.max_latency, flags.max_memory_bytes) = std::tie(options.max_latency, options.max_memory);
  return flags;
}

bool Trials::limits(Aspect aspect) const {
  return std::ranges::any_of(limits_of(limit_flags_of(options_)),
                             [&](const Limit& limit) { return limit.figure->aspect() == aspect; });
}

Document Trials::time_generations(std::vector<Job> jobs, const Work& work, TimingOptions timing) {
  constexpr std::int64_t kFewTokens = 24;
  if (timing.energy) {
    timing.duration = work.launches * kLaunchWork;
  } else {
    timing.iterations = work.launches;
  }
  const InputOptions& inputs = options_.eval.inputs;
  GenerateOptions options{
      .timing = timing, .tokenizer = inputs.text.tokenizer, .seed = inputs.seed, .yardstick = false};
  options.capacity = options_.capacity;
  if (limits(Aspect::memory)) options.gate.max_memory_bytes = INT64_MAX;  // so that the whole cache is counted
  if (options_.prompt_tokens) options.prompt_tokens = {*options_.prompt_tokens};
  options.new_tokens = options_.new_tokens.value_or(options.new_tokens);
  if (work.brief) options.new_tokens = std::min(options.new_tokens, kFewTokens);
  return unless_cut_short(generate_jobs(options, std::move(jobs), device_));
}

Document Trials::time(const Job& reference, std::vector<Job> jobs, const Work& work) {
  TimingOptions timing{
      .processes = work.launches, .energy = options_.goal == Goal::energy, .energy_source = options_.energy_source};
  std::ranges::transform(jobs, jobs.begin(), fresh_job);
  if (generates()) return time_generations(std::move(jobs), work, timing);
  const bool by_time = options_.goal == Goal::throughput || timing.energy;
  if (!by_time) timing.iterations = work.launches * work.runs;
  // In a heat, this keeps a slow candidate from taking most of the time.
  if (by_time || work.brief) timing.duration = work.launches * work.longest;
  // The first job says where a tokeniser lies, and which inputs the flags are for.
  Result& passed_over = jobs.insert(jobs.begin(), fresh_job(reference))->result;
  std::tie(passed_over.inputs, passed_over.warnings) = std::tie(reference.result.inputs, reference.result.warnings);
  passed_over.status = Status::skipped;
  GateOptions gate;
  if (limits(Aspect::memory) && !work.brief)
    gate.max_memory_bytes = INT64_MAX;  // so that the peak is over all the samples
  Document document = bench_jobs(
      {.inputs = work.inputs, .timing = timing, .traffic = {options_.concurrency}, .gate = gate, .yardstick = false},
      std::move(jobs), device_);
  document.results.erase(document.results.begin());
  return unless_cut_short(std::move(document));
}

Document Trials::heat(const Job& reference, std::vector<Job> jobs) {
  constexpr std::int64_t kMostSamples = 16;
  const Result& first = jobs.front().result;
  Work work{.runs = kManyRuns, .longest = kLaunchWork, .inputs = options_.eval.inputs};
  if (first.latency) {
    work.runs = runs_in(kLaunchWork, pace_of(first));
    work.longest = longest_launch(first);
  }
  if (first.latency && !work.inputs.files.empty()) {
    // Each is run three times or more where that fits, so that its median passes over a stall.
    const std::int64_t count = std::clamp(work.runs / 3, kFewRuns, kMostSamples) * batch_in(reference.result);
    work.inputs.count = std::min(count, work.inputs.count.value_or(count));
    work.inputs.seed += ++heats_;
  }
  const Duration start = device_.clock();
  const std::int64_t count = std::ssize(jobs);
  Document document = time(reference, std::move(jobs), work);
  last_launch_ = (device_.clock() - start) / count;
  return document;
}

// Whole passes through the samples if one is short, or else a share of them, as far as two seconds allow unless a
// limit on time needs them all. All the jobs make as many, so a slow one means fewer.
std::int64_t Trials::confirm_runs(const std::vector<Job>& jobs, std::int64_t launches) const {
  const Result& first = jobs.front().result;
  Duration pace = pace_of(first);
  for (const Job& job : jobs) pace = std::max(pace, pace_of(job.result) / 3);
  const std::int64_t count = std::max<std::int64_t>(sample_count_of(first, options_.eval.inputs) / batch_in(first), 1);
  const std::int64_t usual = runs_in(3 * kLaunchWork / 2, pace);
  if (count * pace <= 5 * kLaunchWork) return std::max(usual - usual % count, count);
  const std::int64_t share = (count + launches - 1) / launches;
  return std::max(usual, limits(Aspect::time) ? share : std::min(share, 2s / pace));
}

Document Trials::confirm(const Job& reference, std::vector<Job> jobs, std::int64_t launches) {
  const Work work{false, launches, confirm_runs(jobs, launches), longest_launch(jobs.front().result),
                  options_.eval.inputs};
  return time(reference, std::move(jobs), work);
}

Document Trials::check(std::vector<Job> jobs) {
  EvalOptions options = options_.eval;
  // Samples may be timed in batches, but are scored one at a time.
  for (const Signature& signature : jobs.front().model->summary.signatures) {
    for (const TensorInfo& input : signature.inputs) {
      if (!options.inputs.files.empty() && input.dim_names.size() > 1)
        options.inputs.dims.erase(input.dim_names.front());
    }
  }
  std::ranges::transform(jobs, jobs.begin(), fresh_job);
  return unless_cut_short(evaluate(options, std::move(jobs), device_));
}

Duration Trials::start_time(const Job& job) const {
  if (generates()) return last_launch_;
  const Costs& costs = *job.result.costs;
  // Starting the worker and warming it up come on top.
  return Duration(std::llround(1.2 * (costs.load_ns + costs.compile_ns) + costs.first_run_ns.value_or(0))) +
         kLaunchWork + kFewRuns * pace_of(job.result);
}

Duration Trials::launch_time(const Job& job) const {
  return generates() ? last_launch_ : start_time(job) + longest_launch(job.result) / 2;
}

Duration Trials::confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const {
  const std::int64_t runs = confirm_runs(jobs, launches);
  Duration launch{};
  for (const Job& job : jobs)
    launch += generates() ? 2 * last_launch_ : std::max(launch_time(job), start_time(job) + runs * pace_of(job.result));
  return launches * launch;
}

Duration Trials::check_time(const Job& job) const {
  return start_time(job) + sample_count_of(job.result, options_.eval.inputs) * pace_of(job.result);
}

}  // namespace nndyno

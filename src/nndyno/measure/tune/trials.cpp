#include "nndyno/measure/tune/trials.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/fault.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/generations.h"
#include "nndyno/engine/timing/timed_samples.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/eval/verdicts.h"
#include "nndyno/measure/tune/quantize/copies.h"
#include "nndyno/tasks/evaluate.h"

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

class DeviceTrials final : public Trials {
 public:
  DeviceTrials(const TuneOptions& options, Device& device, QuantizedCopies* copies)
      : options_(options), device_(device), copies_(copies) {
    if (options.sustain) start_.emplace(device.probe().temperature_c, true);
  }

  Document heat(const Job& reference, std::vector<Job> jobs) override;
  Document confirm(const Job& reference, std::vector<Job> jobs, std::int64_t launches) override;
  Document sustain(const Job& reference, const Job& job) override {
    return time(reference, {job}, {.brief = false, .inputs = options_.eval.inputs, .sustain = options_.sustain});
  }
  Document check(std::vector<Job> jobs) override;
  ModelPtr with_float_layers(const Job& reference, const Model& model, double error_share, double room) override;
  Duration launch_time(const Job& job) const override;
  Duration confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const override;
  Duration check_time(const Job& job) const override;
  Duration clock() const override { return device_.clock() - quantizing_; }

 private:
  struct Work {
    bool brief = true;
    std::int64_t launches = 1;
    std::int64_t runs = 1;  // of each launch
    Duration longest{};     // likewise
    InputOptions inputs;
    std::optional<Duration> sustain;  // in place of the runs
  };

  bool generates() const { return task_kind(options_.eval.task).decodes; }
  Limits all_limits() const { return limits_of(limit_flags_of(options_)); }
  bool limits(Aspect aspect) const { return any_on(aspect, all_limits()); }
  Duration start_time(const Job& job) const;
  std::int64_t confirm_runs(const std::vector<Job>& jobs, std::int64_t launches) const;
  Document time(const Job& reference, std::vector<Job> jobs, const Work& work);
  void time_runs(Document& document, const Job& reference, std::vector<Job>& jobs, const Work& work,
                 TimingOptions timing);
  void time_generations(Document& document, std::vector<Job>& jobs, const Work& work, TimingOptions timing);

  const TuneOptions& options_;
  Device& device_;
  QuantizedCopies* copies_;
  Duration quantizing_{};
  std::optional<SameStart> start_;
  std::uint64_t heats_ = 0;
  Duration last_launch_{};  // for each job of the last heat
};

void DeviceTrials::time_generations(Document& document, std::vector<Job>& jobs, const Work& work,
                                    TimingOptions timing) {
  constexpr std::int64_t kFewTokens = 24;
  if (timing.energy) {
    timing.duration = work.launches * kLaunchWork;
  } else {
    timing.iterations = work.launches;
  }
  const std::int64_t new_tokens = options_.new_tokens.value_or(kUsualNewTokens);
  const std::vector lengths(jobs.size(), Lengths{.prompt_tokens = options_.prompt_tokens.value_or(kUsualPrompt)});
  nndyno::time_generations(document, jobs, lengths,
                           {.timing = timing,
                            .new_tokens = work.brief ? std::min(new_tokens, kFewTokens) : new_tokens,
                            .capacity = options_.capacity,
                            .tokenizer = work.inputs.text.tokenizer,
                            .seed = options_.eval.inputs.seed,
                            .whole_cache = limits(Aspect::memory),
                            .too_large = work.brief ? nullptr : memory_test_of(all_limits())},
                           device_);
}

void DeviceTrials::time_runs(Document& document, const Job& reference, std::vector<Job>& jobs, const Work& work,
                             TimingOptions timing) {
  const bool by_time = options_.goal == Goal::throughput || timing.energy;
  if (!by_time && !work.sustain) timing.iterations = work.launches * work.runs;
  // In a heat, this keeps a slow candidate from taking most of the time.
  if (by_time || work.brief) timing.duration = work.launches * work.longest;
  std::vector peers{&reference};  // which says where a tokeniser lies
  for (const Job& job : jobs) peers.push_back(&job);
  std::vector<Conditions> conditions;
  conditions.reserve(jobs.size());
  for (const Job& job : jobs)
    conditions.push_back({{{"", work.inputs}}, {options_.concurrency}, "", peers, job.model.get()});
  const bool other_models = std::ranges::count(jobs, reference.model, &Job::model) < std::ssize(jobs);
  TimedSamples samples(jobs, conditions,
                       {.timing = timing,
                        .other_models = other_models,
                        .usual_side = task_kind(options_.eval.task).usual_side,
                        .start = start_},
                       device_);
  samples.time(document, work.inputs.seed);
  for (Job& job : jobs) {
    if (limits(Aspect::memory) && !work.brief && job.runnable()) samples.raise_peak(job);
    for (Warning& warning : job.result.warnings) warning.unused.reset();  // the reference has used every flag
  }
}

Document DeviceTrials::time(const Job& reference, std::vector<Job> jobs, const Work& work) {
  const TimingOptions timing{.processes = work.launches,
                             .energy = options_.goal == Goal::energy,
                             .energy_source = options_.energy_source,
                             .sustain = work.sustain};
  device_.observer().throw_if_interrupted();
  std::ranges::transform(jobs, jobs.begin(), fresh_job);
  Document document = begin_document("tune", device_, {});
  if (generates()) {
    time_generations(document, jobs, work, timing);
  } else {
    time_runs(document, reference, jobs, work, timing);
  }
  finish_document(document, jobs, device_);
  return unless_cut_short(std::move(document));
}

Document DeviceTrials::heat(const Job& reference, std::vector<Job> jobs) {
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
std::int64_t DeviceTrials::confirm_runs(const std::vector<Job>& jobs, std::int64_t launches) const {
  const Result& first = jobs.front().result;
  Duration pace = pace_of(first);
  for (const Job& job : jobs) pace = std::max(pace, pace_of(job.result) / 3);
  const std::int64_t count = std::max<std::int64_t>(sample_count_of(first, options_.eval.inputs) / batch_in(first), 1);
  const std::int64_t usual = runs_in(3 * kLaunchWork / 2, pace);
  if (count * pace <= 5 * kLaunchWork) return std::max(usual - usual % count, count);
  const std::int64_t share = (count + launches - 1) / launches;
  return std::max(usual, limits(Aspect::time) ? share : std::min(share, 2s / pace));
}

Document DeviceTrials::confirm(const Job& reference, std::vector<Job> jobs, std::int64_t launches) {
  const Work work{false, launches, confirm_runs(jobs, launches), longest_launch(jobs.front().result),
                  options_.eval.inputs};
  return time(reference, std::move(jobs), work);
}

Document DeviceTrials::check(std::vector<Job> jobs) {
  const EvalOptions options = scored_one_at_a_time(options_.eval, *jobs.front().model);
  std::ranges::transform(jobs, jobs.begin(), fresh_job);
  const Withheld withheld{copies_ != nullptr ? copies_->withheld() : std::span<const SampleKey>(), true};
  return unless_cut_short(evaluate(options, std::move(jobs), device_, withheld));
}

ModelPtr DeviceTrials::with_float_layers(const Job& reference, const Model& model, double error_share, double room) {
  if (copies_ == nullptr) return nullptr;
  const Duration began = device_.clock();
  ModelPtr mixed = copies_->with_float_layers(model, reference, error_share, room);
  quantizing_ += device_.clock() - began;
  return mixed;
}

Duration DeviceTrials::start_time(const Job& job) const {
  if (generates()) return last_launch_;
  const Costs& costs = *job.result.costs;
  // Starting the worker and warming it up come on top.
  return Duration(std::llround(1.2 * (costs.load_ns + costs.compile_ns) + costs.first_run_ns.value_or(0))) +
         kLaunchWork + kFewRuns * pace_of(job.result);
}

Duration DeviceTrials::launch_time(const Job& job) const {
  return generates() ? last_launch_ : start_time(job) + longest_launch(job.result) / 2;
}

Duration DeviceTrials::confirm_time(const std::vector<Job>& jobs, std::int64_t launches) const {
  const std::int64_t runs = confirm_runs(jobs, launches);
  Duration launch{};
  for (const Job& job : jobs)
    launch += generates() ? 2 * last_launch_ : std::max(launch_time(job), start_time(job) + runs * pace_of(job.result));
  return launches * launch;
}

Duration DeviceTrials::check_time(const Job& job) const {
  return start_time(job) + sample_count_of(job.result, options_.eval.inputs) * pace_of(job.result);
}

}  // namespace

LimitFlags limit_flags_of(const TuneOptions& options) {
  LimitFlags flags = limit_flags_of(options.eval);
  std::tie(flags.max_latency, flags.max_memory_bytes) = std::tie(options.max_latency, options.max_memory);
  return flags;
}

EvalOptions scored_one_at_a_time(EvalOptions options, const Model& model) {
  for (const Signature& signature : model.summary.signatures) {
    for (const TensorInfo& input : signature.inputs) {
      if (!options.inputs.files.empty() && input.dim_names.size() > 1)
        options.inputs.dims.erase(input.dim_names.front());
    }
  }
  return options;
}

std::unique_ptr<Trials> trials_on(Device& device, const TuneOptions& options, QuantizedCopies* copies) {
  return std::make_unique<DeviceTrials>(options, device, copies);
}

}  // namespace nndyno

#include "nndyno/engine/timing/paired.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/processor.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"
#include "nndyno/engine/timing/energy.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/figures.h"

namespace nndyno {
namespace {

Warning no_interval_warning(const ScheduleOutcome& outcome, const TimingOptions& options) {
  const char* advice = outcome.stop.reason == StopReason::max_time ? "raise --max-time"
                       : options.processes                         ? "raise --processes"
                                                                   : "raise --iterations";
  return {Doubt::no_interval, fmt::format("an interval needs 3 processes, and there {}; {}",
                                          outcome.launches == 1 ? "was 1" : "were 2", advice)};
}

std::optional<Warning> copies_warning(const JobSource& baseline, const JobSource& other) {
  if (compares_totals(baseline, other)) {
    return Warning{Doubt::ratio_of_totals,
                   (other.moves_tensors() ? other : baseline).job().result.target +
                       " needs its tensors copied to the accelerator and back, so the ratio is of the totals"};
  }
  if (baseline.copies_in_run() == other.copies_in_run()) return std::nullopt;
  return Warning{
      Doubt::unequal_copies,
      (other.copies_in_run() ? other : baseline).job().result.target +
          " copies its tensors to and from the accelerator inside each run, and the other side's time leaves "
          "its copies out, or some; to compare totals, time one request at a time, with no --cycle"};
}

// A token's time holds its copies.
void warn_of_uncounted_copies(const JobSource& job) {
  Result& result = job.job().result;
  if (!result.latency || result.generation || !job.moves_tensors() || job.copies_in_run() || job.totals()) return;
  result.warnings.push_back(
      {Doubt::uncounted_copies,
       "its time leaves out copies to or from the accelerator; for a total, time one request at a "
       "time, with no --cycle"});
}

// A driver starts its accelerator for the first process that opens it, and stops it after the last. Whichever job
// loaded first in a launch would pay for that, so an idle worker keeps each accelerator open that several jobs share.
std::vector<RuntimeWorker> hold_accelerators(std::span<JobSource* const> jobs, Device& device) {
  std::map<Processor, std::vector<const Job*>> users;
  for (const JobSource* job : jobs) {
    if (job->active()) users[processor_of(job->job().target.accelerator.value_or(""))].push_back(&job->job());
  }
  std::vector<RuntimeWorker> holders;
  for (const Processor processor : {Processor::nvidia_gpu, Processor::gpu}) {
    if (users[processor].size() < 2) continue;
    try {
      const Job& job = *users[processor].front();
      RuntimeWorker holder = device.start(job.target);
      holder.worker.call(load_request(job, device));
      holder.worker.suspend();
      holders.push_back(std::move(holder));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job meets the same error, and reports it
    }
  }
  return holders;
}

std::optional<EnergyMeter> meter_for(std::span<JobSource* const> jobs, const TimingOptions& options, Device& device) {
  std::vector<std::string> accelerators;
  for (const JobSource* job : jobs) {
    if (job->active()) accelerators.push_back(job->job().target.accelerator.value_or(""));
  }
  if (!options.with_energy() || accelerators.empty()) return std::nullopt;
  return open_energy_meter(device, options, accelerators);
}

void add_energy(const EnergyMeter& meter, std::span<JobSource* const> jobs, const TimingOptions& options,
                std::size_t first_index) {
  for (JobSource* job : jobs) {
    Result& result = job->job().result;
    meter.finish(*job, result, options);
    if (!result.comparison) continue;
    const JobSource& baseline = *jobs[result.comparison->baseline - first_index];
    meter.compare(baseline, baseline.job().result, *job, result, options.margin);
  }
}

}  // namespace

std::optional<Warning> batch_warning(const Result& baseline, const Result& other) {
  if (batch_of(baseline) == batch_of(other)) return std::nullopt;
  return Warning{Doubt::unlike_work,
                 fmt::format("a run takes a batch of {} here, and of {} in the baseline; give both the same batch",
                             batch_of(other), batch_of(baseline))};
}

Comparison comparison_of(const Estimate& ratio, double margin, std::size_t baseline) {
  Comparison comparison{.ratio = ratio.value,
                        .verdict = verdict_of(ratio, margin),
                        .margin = margin,
                        .baseline = static_cast<std::int64_t>(baseline)};
  if (ratio.interval) std::tie(comparison.low, comparison.high) = std::tie(ratio.interval->low, ratio.interval->high);
  return comparison;
}

PairedOutcome time_in_pairs(std::span<JobSource* const> jobs, const TimingOptions& options, Device& device,
                            const Machine& machine, std::uint64_t seed, std::size_t first_index) {
  const std::vector<RoundSource*> sources(jobs.begin(), jobs.end());
  const auto round_trip = device.remote() != nullptr ? std::optional(device.round_trip()) : std::nullopt;
  std::optional<EnergyMeter> meter = meter_for(jobs, options, device);
  const std::vector<RuntimeWorker> holders = hold_accelerators(jobs, device);
  const ScheduleOutcome outcome =
      take_turns(sources, options,
                 {[&] { return device.clock(); }, device.observer(), machine.available_memory_bytes, round_trip, seed,
                  meter ? &*meter : nullptr});

  const bool interrupted = outcome.stop.reason == StopReason::interrupted;
  const auto place_of = [&](const RoundSource* source) { return std::ranges::find(sources, source) - sources.begin(); };
  ForeignLoad load;
  for (JobSource* job : jobs) {
    const RoundSource* baseline = baseline_of(sources, job);
    Result& result = job->job().result;
    if (interrupted && job->active()) result.fail({ErrorKind::interrupted, "interrupted"});
    job->finish();
    warn_of_uncounted_copies(*job);
    load.add(job->foreign_time(), job->wall_time());
    if (baseline == nullptr || baseline == job) continue;
    if (const auto ratio = ratio_of(*baseline, *job)) {
      result.comparison = comparison_of(*ratio, options.margin, first_index + place_of(baseline));
      result.comparison->of = basis_of(*baseline, *job);
      if (auto warning = copies_warning(*jobs[place_of(baseline)], *job))
        result.warnings.push_back(std::move(*warning));
      if (auto warning = batch_warning(jobs[place_of(baseline)]->job().result, result))
        result.warnings.push_back(std::move(*warning));
    }
  }

  const auto threads_of = [](const JobSource* job) { return job->job().target.threads; };
  if (std::ranges::adjacent_find(jobs, std::not_equal_to(), threads_of) != jobs.end()) {
    for (JobSource* job : jobs) warn_if_crowded(job->job().result, load, machine);
  }

  // Apart, since it may fail a result, which is a sound baseline for times all the same.
  if (meter) add_energy(*meter, jobs, options, first_index);

  std::vector<Warning> warnings;
  warn_if_busy(warnings, load, machine, "ratios suffer less than times do");
  if (!outcome.interleaved) {
    warnings.push_back(
        {Doubt::not_interleaved,
         "the workers did not all fit at once, so some ran one after another, and drift widens their ratios"});
  }
  const RoundSource* first = baseline_of(sources);
  if (first != nullptr && !interrupted && !jobs[place_of(first)]->median().interval)
    warnings.push_back(no_interval_warning(outcome, options));
  return {outcome.stop, std::move(warnings)};
}

}  // namespace nndyno

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/processor.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/timing/busy.h"
#include "nndyno/engine/timing/denormals.h"
#include "nndyno/measure/layers/samples.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/preparer.h"
#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kWarmupRuns = 3;
constexpr std::int64_t kMostWarmupRuns = 10;
constexpr std::int64_t kRounds = 10;
constexpr std::int64_t kMostDefaultRuns = 200;
constexpr std::int64_t kMostRuns = 10000;

// A run from the middle of a sequence would lack any state that is inside the model.
std::vector<protocol::Step> first_steps(layers::Samples& samples, const std::vector<TensorInfo>& declared, Job& job) {
  std::vector<protocol::Step> steps;
  for (layers::SampleStep& sample : samples.fitted_to(declared, job)) {
    if (sample.step == 0) steps.push_back({std::move(sample.inputs)});
  }
  return steps;
}

// A session that runs in turns, and is stopped between them.
class Runner {
 public:
  Runner(Device& device, Job& job, layers::Samples& samples, ForeignLoad& load, bool profile)
      : session_(device, job,
                 {.shapes = [&](const auto& declared) { return common_shapes(first_steps(samples, declared, job)); },
                  .profile = profile}),
        samples_(&samples),
        load_(&load) {
    const protocol::Bind bind{first_steps(samples, session_.inputs(), job)};
    steps_ = std::ssize(bind.steps);
    job.result.inputs = infos_of(bind.steps.front().inputs);
    job.result.outputs = session_.outputs();
    if (job.result.samples) job.result.samples->fixed_shapes = session_.fixed_shapes();
    rewrite_inputs_ = session_.explain().run_consumes_inputs;
    session_.worker().call(bind);
  }

  protocol::RoundTimes run(protocol::Round round, std::optional<std::int32_t> cpu = {}, Duration planned = {}) {
    round.rewrite_inputs |= rewrite_inputs_;
    try {
      auto times = session_.worker().call(protocol::TimeSequential{.round = round, .cpu = cpu}, planned);
      session_.worker().suspend();
      load_->add(times.foreign_time, times.wall_time);
      return times;
    } catch (const WorkerError& error) {
      throw samples_->explained(error);
    }
  }

  // Begins by writing the inputs, which is where a runtime that keeps only running means reads them off.
  std::vector<Duration> turn(std::int64_t first_step, std::int64_t runs, std::optional<std::int32_t> cpu,
                             Duration one_run) {
    std::vector<Duration> times =
        run({.most_runs = 1, .rewrite_inputs = true, .first_step = first_step}, cpu, one_run).samples;
    if (runs == 1) return times;
    std::ranges::copy(run({.duration = 24h, .most_runs = runs - 1}, cpu, runs * one_run).samples,
                      std::back_inserter(times));
    return times;
  }

  Session& session() { return session_; }
  std::int64_t steps() const { return steps_; }

 private:
  Session session_;
  const layers::Samples* samples_;
  ForeignLoad* load_;
  std::int64_t steps_ = 1;
  bool rewrite_inputs_ = false;
};

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// The runs go round `samples`, which differ in cost. Each counts once, and its median guards it against a stall.
double typical_of(const std::vector<double>& runs, std::size_t samples) {
  std::vector<std::vector<double>> by_sample(std::min(samples, runs.size()));
  for (std::size_t run = 0; run < runs.size(); ++run) by_sample[run % samples].push_back(runs[run]);
  return mean_of(mapped(by_sample, median));
}

// The step of a clock that is too coarse for some operator, which then reads 0. Otherwise 0.
double coarse_tick(const std::vector<OperatorTime>& times) {
  if (std::ranges::count(times, Duration::zero(), &OperatorTime::duration_ns) == 0) return 0;
  Duration tick = Duration::max();
  for (const OperatorTime& time : times) {
    if (time.duration_ns > Duration::zero()) tick = std::min(tick, time.duration_ns);
  }
  return static_cast<double>(tick.count());
}

// Within a tick or two, a median is only the nearest tick. The mean tells how often the clock ticked during the
// operator.
double typical_on_clock(std::vector<double> runs, std::size_t samples, double tick) {
  const double typical = typical_of(runs, samples);
  if (typical >= 2 * tick) return typical;
  std::erase_if(runs, [&](double run) { return run > typical + 3 * tick; });  // stalls
  return mean_of(runs);
}

// Sums by name, in the order of first appearance. Takes each operator's time from `rest`, which has one for each run.
std::vector<OperatorCost> operator_costs(const std::vector<OperatorTime>& times, std::int64_t first_run,
                                         std::size_t samples, std::vector<double>& rest) {
  std::vector<OperatorCost> costs;
  std::vector<std::vector<double>> by_run;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> places;
  for (const OperatorTime& time : times) {
    const std::int64_t run = time.run - first_run;
    if (run < 0 || run >= std::ssize(rest)) continue;
    const auto [entry, is_new] = places.try_emplace({time.name, time.type, time.ran_on}, costs.size());
    if (is_new) {
      costs.push_back({time.name, time.type, time.ran_on});
      by_run.emplace_back(rest.size());
    }
    costs[entry->second].calls += 1;
    by_run[entry->second][run] += static_cast<double>(time.duration_ns.count());
    rest[run] -= static_cast<double>(time.duration_ns.count());
  }
  const double tick = coarse_tick(times);
  for (std::size_t i = 0; i < costs.size(); ++i) {
    costs[i].calls /= static_cast<double>(rest.size());
    costs[i].mean_ns = mean_of(by_run[i]);
    costs[i].median_ns = typical_on_clock(by_run[i], samples, tick);
  }
  return costs;
}

std::vector<OperatorCost> type_costs(const std::vector<OperatorCost>& operators) {
  std::map<std::pair<std::string, std::string>, OperatorCost> sums;
  for (const OperatorCost& cost : operators) {
    OperatorCost& sum = sums[{cost.type, cost.ran_on}];
    sum = {std::nullopt,
           cost.type,
           cost.ran_on,
           sum.calls + cost.calls,
           sum.mean_ns + cost.mean_ns,
           sum.share + cost.share,
           sum.median_ns.value_or(0) + *cost.median_ns,
           sum.median_share.value_or(0) + *cost.median_share};
  }
  auto types = mapped(sums, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(types, std::greater(), &OperatorCost::mean_ns);
  return types;
}

// `runs` has our own clock's time for each run after the warm-up, from `first_run` on.
Profile profile_of(const std::vector<OperatorTime>& times, std::int64_t first_run, const std::vector<Duration>& runs,
                   std::size_t samples) {
  std::vector<double> rest = mapped(runs, in_nanoseconds);
  Profile profile{.runs = std::ssize(runs), .mean_ns = mean_of(rest)};
  profile.operators = operator_costs(times, first_run, samples, rest);
  profile.unaccounted_ns = mean_of(rest);
  profile.median_unaccounted_ns = std::max(typical_of(rest, samples), 0.0);
  double typical_ns = *profile.median_unaccounted_ns;
  for (const OperatorCost& cost : profile.operators) typical_ns += *cost.median_ns;
  profile.typical_ns = typical_ns;
  for (OperatorCost& cost : profile.operators) {
    cost.share = cost.mean_ns / profile.mean_ns;
    cost.median_share = *cost.median_ns / std::max(typical_ns, 1.0);
  }
  profile.types = type_costs(profile.operators);

  std::vector<Duration> sorted = runs;
  std::ranges::sort(sorted);
  profile.timeline_ns = sorted[sorted.size() / 2];
  const std::int64_t typical = first_run + (std::ranges::find(runs, profile.timeline_ns) - runs.begin());
  std::ranges::copy_if(times, std::back_inserter(profile.timeline),
                       [&](const OperatorTime& time) { return time.run == typical; });
  return profile;
}

// LiteRT's profiler on a GPU makes a run many times as long, all of it between the operators, whose own times are true.
bool is_mostly_overhead(const Profile& profile) {
  return profile.overhead > 1 && profile.median_unaccounted_ns > profile.unprofiled_median_ns;
}

// Makes the shares those of a run without the profiler.
void leave_overhead_out(Profile& profile) {
  const double operators_ns = *profile.typical_ns - *profile.median_unaccounted_ns;
  const double mean_operators_ns = profile.mean_ns - profile.unaccounted_ns;
  profile.typical_ns = std::max(operators_ns, profile.unprofiled_median_ns);
  profile.median_unaccounted_ns = *profile.typical_ns - operators_ns;
  for (OperatorCost& cost : profile.operators) {
    cost.share = cost.mean_ns / std::max(mean_operators_ns, profile.unprofiled_median_ns);
    cost.median_share = *cost.median_ns / *profile.typical_ns;
  }
  profile.types = type_costs(profile.operators);
}

// A profiled and a plain worker take turns, so that the machine's drift is not taken for the profiler's cost.
Profile measure(Runner& plain, Runner& profiled, const Job& job, std::optional<std::int64_t> iterations) {
  // The plain worker's warm-up is long enough to show how busy the machine is, however few the runs.
  const protocol::RoundTimes warmup =
      plain.run({.most_runs = 1, .lead_in = kWarmupRuns - 1, .lead_in_time = ForeignLoad::kShortest});
  const auto cpu = job.target.threads == 1 ? std::optional(warmup.cpu) : std::nullopt;
  const Duration last = std::max<Duration>(warmup.samples.back(), 1ns);
  // With several samples it goes through each, if there is time, since a runtime may prepare for each new shape.
  const std::int64_t warmup_runs = std::max(std::clamp<std::int64_t>(100ms / last, kWarmupRuns, kMostWarmupRuns),
                                            std::min<std::int64_t>(1s / last, plain.steps()));
  if (plain.steps() > 1) plain.turn(0, warmup_runs, cpu, last);
  const std::vector<Duration> warm = profiled.turn(0, warmup_runs, cpu, last);
  const Duration one_run =
      std::max<Duration>(plain.steps() > 1 ? Duration(std::llround(median_ns(warm))) : warm.back(), 1ns);
  std::int64_t runs = std::clamp<std::int64_t>(1s / one_run, kWarmupRuns, kMostDefaultRuns);
  runs = std::max<std::int64_t>(runs, std::min<std::int64_t>(5s / one_run, plain.steps()));
  runs = iterations.value_or(runs > plain.steps() ? runs - runs % plain.steps() : runs);

  std::vector<Duration> with;
  std::vector<Duration> without;
  std::vector<double> ratios;
  for (std::int64_t round = 1; round <= kRounds; ++round) {
    const std::int64_t count = runs * round / kRounds - std::ssize(with);
    if (count == 0) continue;
    const std::vector<Duration> plain_runs = plain.turn(std::ssize(with), count, cpu, one_run);
    const std::vector<Duration> profiled_runs = profiled.turn(std::ssize(with), count, cpu, one_run);
    ratios.push_back(median_ns(profiled_runs) / std::max(median_ns(plain_runs), 1.0));
    without.insert(without.end(), plain_runs.begin(), plain_runs.end());
    with.insert(with.end(), profiled_runs.begin(), profiled_runs.end());
  }
  Profile profile =
      profile_of(profiled.session().worker().call(protocol::TakeProfile{}), warmup_runs, with, plain.steps());
  profile.unprofiled_median_ns = typical_of(mapped(without, in_nanoseconds), plain.steps());
  profile.overhead = median(ratios) - 1;
  return profile;
}

void profile_job(Device& device, Job& job, layers::Samples& samples, ForeignLoad& load,
                 std::optional<std::int64_t> iterations) {
  samples.shuffle();
  Runner plain(device, job, samples, load, false);
  const RuntimeInfo& runtime = plain.session().runtime();
  if (!runtime.capabilities.profile) throw Error(ErrorKind::unsupported, runtime.name + " has no profiler");
  if (says(job.result.in_force, kProfilesLaunches)) {
    throw Error(
        ErrorKind::unsupported,
        fmt::format("its profiler times the launch of each operator, and cannot give the GPU's own time for it; {}",
                    processor_of(job.result.in_force->accelerator) == Processor::nvidia_gpu
                        ? "--env CUDA_LAUNCH_BLOCKING=1 makes each launch wait for its work"
                        : "profile the model on the CPU, or use the GPU maker's own profiler"));
  }
  Runner profiled(device, job, samples, load, true);
  job.result.profile = measure(plain, profiled, job, iterations);
  if (auto& record = job.result.samples)
    record->used = std::min(record->used, job.result.profile->runs * record->batch);
  warn_of_denormals(plain.session().worker(), Duration(std::llround(job.result.profile->unprofiled_median_ns)),
                    job.result);
  if (is_mostly_overhead(*job.result.profile)) {
    leave_overhead_out(*job.result.profile);
    job.result.warnings.push_back({Doubt::profiler_overhead,
                                   "most of a profiled run is the profiler's own work between the "
                                   "operators, so the shares are of a run without it"});
  }
  if (job.result.profile->operators.empty()) {
    job.result.warnings.push_back({Doubt::empty_profile, "the runtime's profiler reported no operator"});
  }
}

Document profile_on_one(const ProfileOptions& options) {
  Device device(options.device);
  Document document = begin_document("profile", device, options.device);
  record_inputs(document, options.inputs);
  warn_of_idle_flags(document, options.inputs);
  ForeignLoad load;
  std::vector<Job> jobs = layers::run_jobs(
      {.models = options.models, .targets = options.targets, .inputs = options.inputs, .input_count = kMostDefaultRuns},
      device, "profiling",
      [&](Job& job, layers::Samples& samples) { profile_job(device, job, samples, load, options.iterations); });
  warn_if_busy(document.warnings, load, document.devices.back().before,
               "medians suffer less than means do, but long operators seem longer");
  finish_document(document, jobs, device);
  return document;
}

}  // namespace

Document profile(const ProfileOptions& options) {
  if (options.iterations && (*options.iterations < 1 || *options.iterations > kMostRuns)) {
    throw bad_input(fmt::format("--iterations must be from 1 to {}", kMostRuns));
  }
  layers::check_options({.inputs = options.inputs});
  return on_each_device(options, profile_on_one);
}

}  // namespace nndyno

#include "nndyno/engine/profile/profiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "nndyno/core/containers.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/processor.h"
#include "nndyno/engine/profile/placement.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/engine/timing/denormals.h"
#include "nndyno/engine/work.h"
#include "nndyno/result/doubts.h"
#include "nndyno/stats/distribution.h"

namespace nndyno::profiling {
namespace {

using namespace std::chrono_literals;

constexpr Duration kToWake = 20ms;  // a core that has been idle
constexpr std::int64_t kWarmupRuns = 3;
constexpr std::int64_t kMostWarmupRuns = 10;
constexpr std::int64_t kRoundsAlone = 10;
constexpr std::int64_t kProcessesInTurns = 5;
constexpr std::int64_t kRoundsInTurns = 4;  // in each process

// A session that runs in turns, and is stopped between them.
class Runner {
 public:
  Runner(Device& device, const Side& side, ForeignLoad& load, bool profile)
      : session_(
            device, *side.job,
            {.shapes = [&](const auto& declared) { return common_shapes(side.steps(declared)); }, .profile = profile}),
        side_(&side),
        load_(&load) {
    const protocol::Bind bind{side.steps(session_.inputs())};
    inputs_ = mapped(bind.steps, [](const protocol::Step& step) { return sizing_part(step.inputs); });
    Result& result = side.job->result;
    result.inputs = infos_of(bind.steps.front().inputs);
    if (!result.outputs) result.outputs = session_.outputs();
    if (result.samples) result.samples->fixed_shapes = session_.fixed_shapes();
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
      throw side_->explained(error);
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
  const std::vector<std::vector<Tensor>>& inputs() const { return inputs_; }
  std::int64_t steps() const { return std::ssize(inputs_); }

 private:
  Session session_;
  const Side* side_;
  ForeignLoad* load_;
  std::vector<std::vector<Tensor>> inputs_;  // of each step, without their bulk
  bool rewrite_inputs_ = false;
};

void check_profiler(const RuntimeInfo& runtime, const std::optional<InForce>& in_force) {
  if (!runtime.capabilities.profile) throw Error(ErrorKind::unsupported, runtime.name + " has no profiler");
  if (!says(in_force, kProfilesLaunches)) return;
  throw Error(
      ErrorKind::unsupported,
      fmt::format("its profiler times the launch of each operator, and cannot give the GPU's own time for it; {}",
                  processor_of(in_force->accelerator) == Processor::nvidia_gpu
                      ? "--env CUDA_LAUNCH_BLOCKING=1 makes each launch wait for its work"
                      : "profile the model on the CPU, or use the GPU maker's own profiler"));
}

// A profiled and a plain worker take turns, so that the machine's drift is not taken for the profiler's cost.
class WorkerPair {
 public:
  // `cpu` is the one that the sides share, which the first of them chooses.
  WorkerPair(const Side& side, const Effort& effort, Device& device, ForeignLoad& load,
             std::optional<std::int32_t>& cpu)
      : side_(side), device_(device), load_(load), plain_(device, side, load, false) {
    check_profiler(plain_.session().runtime(), side.job->result.in_force);
    // Unless the user has counted the runs, the plain worker's warm-up is long enough to show how busy the machine is.
    const Duration lead_in = effort.runs ? kToWake : ForeignLoad::kShortest;
    const protocol::RoundTimes warmup =
        plain_.run({.most_runs = 1, .lead_in = kWarmupRuns - 1, .lead_in_time = lead_in});
    if (side.job->target.threads == 1) cpu_ = cpu = cpu.value_or(warmup.cpu);
    one_run_ = std::max<Duration>(warmup.samples.back(), 1ns);
    // With several samples it goes through each, if there is time, since a runtime may prepare for each new shape.
    const std::int64_t most = std::clamp(effort.runs.value_or(kMostDefaultRuns) / 4, kWarmupRuns, kMostWarmupRuns);
    warmup_runs_ = std::max(std::clamp<std::int64_t>(100ms / one_run_, kWarmupRuns, most),
                            std::min<std::int64_t>(1s / one_run_, plain_.steps()));
    if (plain_.steps() > 1) plain_.turn(0, warmup_runs_, cpu_, one_run_);
    times_.samples = plain_.steps();
  }

  void begin_process() {
    const std::vector<Duration> warm =
        profiled_.emplace(device_, side_, load_, true).turn(0, warmup_runs_, cpu_, one_run_);
    one_run_ = std::max<Duration>(plain_.steps() > 1 ? Duration(std::llround(median_ns(warm))) : warm.back(), 1ns);
  }

  // Whole passes through the samples, if there is time for one.
  std::int64_t runs_for(Duration time, std::int64_t least) const {
    std::int64_t runs = std::clamp<std::int64_t>(time / one_run_, least, kMostDefaultRuns);
    runs = std::max<std::int64_t>(runs, std::min<std::int64_t>(5 * time / one_run_, plain_.steps()));
    return runs > plain_.steps() && runs - runs % plain_.steps() >= least ? runs - runs % plain_.steps() : runs;
  }

  void run_up_to(std::int64_t runs) {
    const std::int64_t done = std::ssize(times_.runs);
    if (runs == done) return;
    const std::vector<Duration> without = plain_.turn(done, runs - done, cpu_, one_run_);
    const std::vector<Duration> with = profiled_->turn(done, runs - done, cpu_, one_run_);
    ratios_.push_back(median_ns(with) / std::max(median_ns(without), 1.0));
    unprofiled_.insert(unprofiled_.end(), without.begin(), without.end());
    times_.runs.insert(times_.runs.end(), with.begin(), with.end());
  }

  void end_process() {
    const std::int64_t first = times_.process_ends.empty() ? 0 : times_.process_ends.back();
    const std::int64_t end = times_.process_ends.emplace_back(std::ssize(times_.runs));
    for (OperatorTime& time : profiled_->session().worker().call(protocol::TakeProfile{})) {
      if (time.run < warmup_runs_ || time.run - warmup_runs_ >= end - first) continue;
      time.run += first - warmup_runs_;
      times_.operators.push_back(std::move(time));
    }
    profiled_.reset();
    beside_.push_back(typical_of(mapped(std::span(unprofiled_).subspan(first), in_nanoseconds), plain_.steps()));
  }

  Profiled finish() {
    Profiled profiled = profile_of(times_);
    Profile& profile = profiled.profile;
    profile.unprofiled_median_ns = typical_of(mapped(unprofiled_, in_nanoseconds), plain_.steps());
    profile.overhead = median(ratios_) - 1;
    profiled.unprofiled_ns = beside_;
    take_out_cost_of_calls(profiled);
    add_doubts(profile);

    Job& job = *side_.job;
    const Signature* signature = signature_of(job);
    std::vector<std::vector<Tensor>> inputs = plain_.inputs();
    inputs.resize(std::min(inputs.size(), times_.runs.size()));
    profiled.layers = count_work(*job.model, signature != nullptr ? signature->name : "", inputs);
    place_operators(profiled);
    job.result.work = work_of(profiled.layers, *job.result.inputs);
    if (!job.result.profile) job.result.profile = profile;
    if (auto& record = job.result.samples) record->used = std::min(record->used, profile.runs * record->batch);
    return profiled;
  }

  Job& job() const { return *side_.job; }

 private:
  // A baseline may be profiled beside several others, and is warned of once.
  void add_doubts(Profile& profile) {
    const bool overhead = is_mostly_overhead(profile);
    if (overhead) leave_overhead_out(profile);
    Result& result = side_.job->result;
    if (result.profile) return;
    if (!result.latency)
      warn_of_denormals(plain_.session().worker(), Duration(std::llround(profile.unprofiled_median_ns)), result);
    if (overhead) {
      result.warnings.push_back({Doubt::profiler_overhead,
                                 "most of a profiled run is the profiler's own work between the "
                                 "operators, so the shares are of a run without it"});
    }
    if (profile.operators.empty())
      result.warnings.push_back({Doubt::empty_profile, "the runtime's profiler reported no operator"});
  }

  const Side& side_;
  Device& device_;
  ForeignLoad& load_;
  Runner plain_;
  std::optional<Runner> profiled_;
  std::optional<std::int32_t> cpu_;
  Duration one_run_{};
  std::int64_t warmup_runs_ = 0;
  RunTimes times_;
  std::vector<Duration> unprofiled_;
  std::vector<double> beside_;  // the typical one of those for each profiled process
  std::vector<double> ratios_;
};

}  // namespace

std::vector<Profiled> profile_in_turns(const std::vector<Side>& sides, const Effort& effort, Device& device,
                                       ForeignLoad& load) {
  std::deque<WorkerPair> pairs;
  std::optional<std::int32_t> cpu;
  for (const Side& side : sides) {
    if (!guarded(*side.job, [&] { pairs.emplace_back(side, effort, device, load, cpu); })) return {};
  }
  const auto on_each = [&](const std::function<void(WorkerPair&)>& action) {
    return std::ranges::all_of(pairs, [&](WorkerPair& pair) { return guarded(pair.job(), [&] { action(pair); }); });
  };
  if (!on_each(&WorkerPair::begin_process)) return {};

  const bool alone = sides.size() == 1;
  const std::int64_t runs = effort.runs.value_or(std::ranges::min(mapped(pairs, [&](const WorkerPair& pair) {
    return pair.runs_for(effort.time, alone ? kWarmupRuns : 2 * kProcessesInTurns);
  })));
  const std::int64_t processes = alone ? 1 : std::min(runs, kProcessesInTurns);
  const std::int64_t rounds = alone ? kRoundsAlone : kRoundsInTurns;
  for (std::int64_t process = 0; process < processes; ++process) {
    if (process > 0 && !on_each(&WorkerPair::begin_process)) return {};
    for (std::int64_t round = 1; round <= rounds; ++round) {
      const std::int64_t so_far = runs * (process * rounds + round) / (processes * rounds);
      if (!on_each([&](WorkerPair& pair) { pair.run_up_to(so_far); })) return {};
    }
    if (!on_each(&WorkerPair::end_process)) return {};
  }
  std::vector<Profiled> profiles;
  return on_each([&](WorkerPair& pair) { profiles.push_back(pair.finish()); }) ? profiles : std::vector<Profiled>();
}

bool fit_together(const Result& first, const Result& second, const Machine& machine) {
  std::int64_t bytes = 0;
  for (const Result* result : {&first, &second}) {
    if (const auto memory = result->costs.value_or(Costs()).memory)
      bytes += 2 * (memory->process_bytes - memory->added_bytes + memory->peak_bytes);
  }
  return machine.available_memory_bytes == 0 || bytes < machine.available_memory_bytes;
}

}  // namespace nndyno::profiling

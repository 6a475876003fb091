#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "nndyno/measure/layers/samples.h"
#include "nndyno/measure/setup/each_device.h"
#include "nndyno/measure/setup/inputs.h"
#include "nndyno/measure/setup/record.h"
#include "nndyno/measure/setup/session.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kWarmupRuns = 3;
constexpr std::int64_t kRounds = 10;
constexpr std::int64_t kMostDefaultRuns = 200;
constexpr std::int64_t kMostRuns = 10000;

// A session that runs in turns, and is stopped between them.
class Runner {
 public:
  Runner(Device& device, Job& job, layers::Samples& samples, bool profile)
      : session_(
            device, job,
            {.shapes = [&](const auto& declared) { return infos_of(samples.fitted_to(declared, job).front().tensors); },
             .profile = profile}) {
    std::vector<Tensor> inputs = std::move(samples.fitted_to(session_.inputs(), job).front().tensors);
    job.result.inputs = infos_of(inputs);
    job.result.outputs = session_.outputs();
    rewrite_inputs_ = session_.explain().run_consumes_inputs;
    session_.worker().call(protocol::Bind{{{std::move(inputs)}}});
  }

  protocol::RoundTimes run(std::int64_t runs, std::optional<std::int32_t> cpu, Duration planned = {}) {
    auto times = session_.worker().call(
        protocol::Round{.duration = 24h, .most_runs = runs, .cpu = cpu, .rewrite_inputs = rewrite_inputs_}, planned);
    session_.worker().suspend();
    return times;
  }

  Session& session() { return session_; }

 private:
  Session session_;
  bool rewrite_inputs_ = false;
};

// Sums by name, or with `by_name` false by type, in the order of first appearance.
std::vector<OperatorCost> costs_of(const std::vector<OperatorTime>& times, const Profile& profile, bool by_name) {
  std::vector<OperatorCost> costs;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> places;
  for (const OperatorTime& time : times) {
    const auto [entry, is_new] =
        places.try_emplace({by_name ? time.name : std::string_view(), time.type, time.ran_on}, costs.size());
    if (is_new) costs.push_back({by_name ? std::optional(time.name) : std::nullopt, time.type, time.ran_on});
    costs[entry->second].calls += 1;
    costs[entry->second].mean_ns += static_cast<double>(time.duration_ns.count());
  }
  for (OperatorCost& cost : costs) {
    cost.calls /= static_cast<double>(profile.runs);
    cost.mean_ns /= static_cast<double>(profile.runs);
    cost.share = cost.mean_ns / profile.mean_ns;
  }
  return costs;
}

// `runs` has our own clock's time for each run after the warm-up.
Profile profile_of(std::vector<OperatorTime> times, const std::vector<Duration>& runs) {
  std::erase_if(times, [](const OperatorTime& time) { return time.run < kWarmupRuns; });
  Profile profile{.runs = std::ssize(runs)};
  profile.mean_ns =
      static_cast<double>(std::reduce(runs.begin(), runs.end()).count()) / static_cast<double>(runs.size());
  profile.operators = costs_of(times, profile, true);
  profile.types = costs_of(times, profile, false);
  std::ranges::stable_sort(profile.types, std::greater(), &OperatorCost::mean_ns);
  profile.unaccounted_ns = profile.mean_ns;
  for (const OperatorCost& type : profile.types) profile.unaccounted_ns -= type.mean_ns;

  std::vector<Duration> sorted = runs;
  std::ranges::sort(sorted);
  profile.timeline_ns = sorted[sorted.size() / 2];
  const std::int64_t typical = kWarmupRuns + (std::ranges::find(runs, profile.timeline_ns) - runs.begin());
  std::ranges::copy_if(times, std::back_inserter(profile.timeline),
                       [&](const OperatorTime& time) { return time.run == typical; });
  return profile;
}

// A profiled and a plain worker take turns, so that the machine's drift is not taken for the profiler's cost.
Profile measure(Runner& plain, Runner& profiled, const Job& job, std::optional<std::int64_t> iterations) {
  const protocol::RoundTimes warmup = plain.run(kWarmupRuns, std::nullopt);
  const auto cpu = job.target.threads == 1 ? std::optional(warmup.cpu) : std::nullopt;
  const Duration one_run = std::max<Duration>(profiled.run(kWarmupRuns, cpu).samples.back(), 1ns);
  const std::int64_t runs = iterations.value_or(std::clamp<std::int64_t>(1s / one_run, kWarmupRuns, kMostDefaultRuns));

  std::vector<Duration> with;
  std::vector<Duration> without;
  std::vector<double> ratios;
  for (std::int64_t round = 1; round <= kRounds; ++round) {
    const std::int64_t count = runs * round / kRounds - std::ssize(with);
    if (count == 0) continue;
    const std::vector<Duration> plain_runs = plain.run(count, cpu, count * one_run).samples;
    const std::vector<Duration> profiled_runs = profiled.run(count, cpu, count * one_run).samples;
    ratios.push_back(median_ns(profiled_runs) / std::max(median_ns(plain_runs), 1.0));
    without.insert(without.end(), plain_runs.begin(), plain_runs.end());
    with.insert(with.end(), profiled_runs.begin(), profiled_runs.end());
  }
  Profile profile = profile_of(profiled.session().worker().call(protocol::TakeProfile{}), with);
  profile.unprofiled_median_ns = median_ns(without);
  profile.overhead = median(ratios) - 1;
  return profile;
}

void profile_job(Device& device, Job& job, layers::Samples& samples, std::optional<std::int64_t> iterations) {
  Runner plain(device, job, samples, false);
  const RuntimeInfo& runtime = plain.session().runtime();
  if (!runtime.capabilities.profile) throw Error(ErrorKind::unsupported, runtime.name + " has no profiler");
  Runner profiled(device, job, samples, true);
  try {
    job.result.profile = measure(plain, profiled, job, iterations);
  } catch (const WorkerError& error) {
    throw samples.explained(error);
  }
  if (job.result.profile->operators.empty()) {
    job.result.warnings.push_back({"empty_profile", "the runtime's profiler reported no operator"});
  }
}

Document profile_on_one(const ProfileOptions& options) {
  Device device(options.device);
  Document document = begin_document("profile", device, options.device);
  record_inputs(document.settings, options.inputs);
  std::vector<Job> jobs = layers::run_jobs(
      {.models = options.models, .targets = options.targets, .inputs = options.inputs}, device, "profiling",
      [&](Job& job, layers::Samples& samples) { profile_job(device, job, samples, options.iterations); });
  finish_document(document, jobs, device);
  return document;
}

}  // namespace

Document profile(const ProfileOptions& options) {
  if (options.iterations && (*options.iterations < 1 || *options.iterations > kMostRuns)) {
    throw bad_input(fmt::format("--iterations must be from 1 to {}", kMostRuns));
  }
  return on_each_device(options, profile_on_one);
}

}  // namespace nndyno

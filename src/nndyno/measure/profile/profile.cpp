#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/each_device.h"
#include "nndyno/engine/profile/causes.h"
#include "nndyno/engine/profile/profiler.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/options.h"
#include "nndyno/engine/timing/paired.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/measure/layers/samples.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/preparer.h"

namespace nndyno {
namespace {

constexpr std::int64_t kMostProfiledRuns = 10000;

TimingOptions timing_of(const ProfileOptions& options) {
  return {.max_time = options.max_time, .iterations = options.iterations};
}

class Profiling {
 public:
  Profiling(const ProfileOptions& options, Device& device)
      : options_(options),
        watch_{.models = options.models,
               .targets = options.targets,
               .inputs = options.inputs,
               .input_count = profiling::kMostDefaultRuns},
        device_(device),
        sources_(watch_, device),
        gate_({.against = options.against}, device) {}

  Document run() {
    Document document = begin_document("profile", device_, options_.device);
    record_inputs(document, options_.inputs);
    warn_of_idle_flags(document, options_.inputs);
    plan();
    if (compares()) {
      time(document);
    } else if (options_.max_time) {
      warn_of_unused(document, "--max-time", "it is for the verdict on two results");
    }
    const Machine machine = document.devices.back().before;
    profile_all(machine);
    std::vector<Warning> busy;
    warn_if_busy(busy, load_, machine, "medians suffer less than means do, but long operators seem longer");
    if (!has_doubt(document.warnings, Doubt::busy_machine))
      std::ranges::move(busy, std::back_inserter(document.warnings));
    gate_.add_left_out(jobs_);
    finish_document(document, jobs_, device_);
    for (const auto& [place, both] : pairs_) {
      Result& result = document.results[place];
      result.explanation = profiling::explain(document.results[result.comparison->baseline], both[0], result, both[1]);
    }
    if (options_.against) gate_.judge(document, jobs_);
    return document;
  }

 private:
  void plan() {
    const Named named{options_.models, options_.targets, options_.inputs.text.tokenizer};
    require(!options_.against || sources_.tests.empty(), "--against takes models, and not a suite");
    jobs_ = plan_jobs(gate_.models_to_run(sources_.models, named), options_.targets, device_);
    for (Job& job : jobs_) groups_.push_back(gate_.group_of(job, ""));
  }

  // The many models of a folder or a suite are seldom versions of one.
  bool compares() const {
    const auto count = std::ranges::count_if(jobs_, &Job::runnable);
    const auto was_named = [](const ModelPtr& model) { return !model->from_folder; };
    return count > 1 &&
           (options_.against || sources_.models.size() <= 2 || std::ranges::all_of(sources_.models, was_named));
  }

  layers::Samples& samples_of(const Job& job) {
    const bool others = sources_.models.size() > 1;
    const auto [entry, is_new] = samples_.try_emplace(job.model.get(), watch_, sources_.test_of(job), others, device_);
    if (is_new) entry->second.shuffle();
    return entry->second;
  }

  // A copy that lies without its tokeniser or its config gets the inputs that were made for the first model.
  std::vector<layers::SampleStep> runs_for(Job& job, const std::vector<TensorInfo>& declared) {
    try {
      std::vector<layers::SampleStep> runs = samples_of(job).fitted_to(declared, job);
      if (first_ == nullptr && compares_) first_ = &job;
      return runs;
    } catch (const Error& own) {
      if (own.kind() != ErrorKind::bad_input || first_ == nullptr || options_.against || options_.inputs.files.empty())
        throw;
      try {
        return samples_of(*first_).fitted_to(declared, job);
      } catch (const Error&) {
        throw own;  // NOLINT(cert-err09-cpp, misc-throw-by-value-catch-by-reference)
      }
    }
  }

  // A run from the middle of a sequence would lack any state that is inside the model.
  profiling::Side side_of(Job& job) {
    const auto first_steps = [&](const std::vector<TensorInfo>& declared) {
      std::vector<protocol::Step> steps;
      for (layers::SampleStep& sample : runs_for(job, declared)) {
        if (sample.step == 0) steps.push_back({std::move(sample.inputs)});
      }
      return steps;
    };
    return {&job, first_steps, [&](const WorkerError& error) { return samples_of(job).explained(error); }};
  }

  void time(Document& document) {
    compares_ = true;
    const TimingOptions timing = timing_of(options_);
    record_timing(document.settings, timing);
    std::vector<TimedJob> timed;
    timed.reserve(jobs_.size());
    for (Job& job : jobs_) {
      const auto hint = [&] { return samples_of(job).generated() ? fmt::format("; {}", kGeneratedInputsHint) : ""; };
      timed.emplace_back(job,
                         Workload{.steps = side_of(job).steps,
                                  .mode = sample_timing({}),
                                  .run_failure_hint = hint,
                                  .group = groups_[timed.size()],
                                  .extras = {.net_ratios = gate_.compares()}},
                         timing, device_);
    }
    PairedOutcome outcome = time_in_pairs(timed, timing, device_, document.devices.back().before, options_.inputs.seed);
    document.stop = outcome.stop;
    std::ranges::move(outcome.warnings, std::back_inserter(document.warnings));
  }

  std::vector<profiling::Profiled> profile_sides(const std::vector<profiling::Side>& sides) {
    Job& job = *sides.back().job;
    const auto announce = [&] {
      device_.observer().throw_if_interrupted();
      device_.observer().progress(fmt::format("profiling {} on {}", job.result.name, job.result.target),
                                  static_cast<double>(&job - jobs_.data()) / static_cast<double>(jobs_.size()));
    };
    if (!guarded(job, announce)) return {};
    return profiling::profile_in_turns(sides, {options_.iterations}, device_, load_);
  }

  // Each result beside its baseline, and then alone any that is left.
  void profile_all(const Machine& machine) {
    for (Job& job : jobs_) {
      if (!job.runnable() || !job.result.comparison) continue;
      Job& baseline = jobs_[job.result.comparison->baseline];
      if (!profiling::fit_together(baseline.result, job.result, machine)) {
        job.result.explanation = {.cannot_tell = profiling::kTooLargeTogether};
      } else if (auto both = baseline.runnable() ? profile_sides({side_of(baseline), side_of(job)}) : Pair();
                 !both.empty()) {
        pairs_[&job - jobs_.data()] = std::move(both);
      }
    }
    for (Job& job : jobs_) {
      if (job.runnable() && !job.result.profile) profile_sides({side_of(job)});
      if (&job != &jobs_.back() && (&job + 1)->model != job.model && !compares_) samples_.erase(job.model.get());
    }
  }

  using Pair = std::vector<profiling::Profiled>;  // the baseline's, and the result's

  const ProfileOptions& options_;
  WatchOptions watch_;
  Device& device_;
  layers::Sources sources_;
  Gate gate_;
  std::vector<Job> jobs_;
  std::vector<std::string> groups_;  // of each job
  bool compares_ = false;
  std::map<const Model*, layers::Samples> samples_;
  const Job* first_ = nullptr;
  ForeignLoad load_;
  std::map<std::size_t, Pair> pairs_;
};

}  // namespace

Document profile(const ProfileOptions& options) {
  if (options.iterations && (*options.iterations < 1 || *options.iterations > kMostProfiledRuns)) {
    throw bad_input(fmt::format("--iterations must be from 1 to {}", kMostProfiledRuns));
  }
  check_timing(timing_of(options));
  layers::check_options({.inputs = options.inputs});
  return on_each_device(options, [](const ProfileOptions& own) {
    Device device(own.device);
    return Profiling(own, device).run();
  });
}

}  // namespace nndyno

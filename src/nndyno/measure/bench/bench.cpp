#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/composite.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/parts/find.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/same_answer.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/engine/timing/cold_start.h"
#include "nndyno/engine/timing/compile_cache.h"
#include "nndyno/engine/timing/options.h"
#include "nndyno/measure/bench/output_checks.h"
#include "nndyno/measure/bench/regressions.h"
#include "nndyno/measure/bench/sweep.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/samples/value_file.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

class Bench {
 public:
  Bench(const BenchOptions& options, Device& device)
      : options_(options), device_(device), gate_(options.gate, device_) {}

  Document run() {
    Document document = begin_document("bench", device_, options_.device, options_.timing.sustain.has_value());
    record_timing(document.settings, options_.timing);
    record_inputs(document, options_.inputs);
    warn_of_idle_flags(document, options_.inputs);
    record_variations(document.settings, options_);
    if (options_.cold_start) document.settings["cold_start"] = "true";
    plan();
    std::optional<TimedSamples> timed;
    if (!jobs_.empty()) measure(document, timed);
    const auto draws =
        mapped(jobs_, [&](const Job& job) { return job.result.latency ? &timed->drawn(job).draw : nullptr; });
    gate_.add_left_out(jobs_);
    finish_document(document, jobs_, device_);
    gate_.judge(document, jobs_);
    explain_regressions(document, jobs_, draws, device_);
    return document;
  }

 private:
  void plan() {
    const std::vector<ModelPtr> models =
        find_whole_models(options_.models, options_.targets, {options_.inputs}, device_);
    const Named sources{options_.models, options_.targets, options_.inputs.text.tokenizer};
    jobs_ = plan_jobs(gate_.models_to_run(models, sources), options_.targets, device_);
    if (gate_.compares() || gate_.has_limits() || options_.tolerance) {
      jobs_ = gate_.with_each_signature(jobs_);
    } else {
      std::ranges::for_each(jobs_, warn_of_other_signatures);
    }
    conditions_ = spread_jobs(jobs_, options_, device_);
    for (Job& job : jobs_) {
      Conditions& conditions = conditions_[place_of(job)];
      conditions.group = gate_.group_of(job, conditions.group);
      conditions.peers = gate_.peers_of(job, jobs_);
      conditions.family = options_.tolerance ? gate_.today(job.model.get()) : job.model.get();
    }
    gate_.check_pairs();
  }

  void measure(Document& document, std::optional<TimedSamples>& timed) {
    OutputChecks checks(jobs_, conditions_, options_.tolerance, device_);
    if (options_.tolerance) find_what_to_compare(document, checks);
    if (jobs_.size() == 1 && options_.timing.margin != TimingOptions().margin)
      warn_of_unused(document, "--margin", "one result gets no verdict");
    std::set<std::pair<const Model*, std::string>> functions;
    for (const Job& job : jobs_) functions.emplace(conditions_[place_of(job)].family, signature_named_by(job.target));

    const auto on_answer = [&](Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs) {
      if (options_.save_outputs && step == 0 && run == 0)
        save(outputs, job, timed->made_audio_of(job), Path(*options_.save_outputs) / std::to_string(place_of(job)));
      return checks.take(job, step, run, std::move(outputs));
    };
    TimedSamples& samples =
        timed.emplace(jobs_, conditions_,
                      TimedSamples::Options{.timing = options_.timing,
                                            .extras = {options_.yardstick, gate_.compares(), gate_.awaited()},
                                            .other_models = functions.size() > 1,
                                            .on_answer = on_answer,
                                            .later_answers = options_.tolerance.has_value()},
                      device_);
    samples.time(document, options_.inputs.seed);
    for (Job& job : jobs_) {
      if (options_.compile_cache && job.runnable()) time_cache(job, samples.drawn(job).draw.runs.front().step.inputs);
      if (any_on(Aspect::memory, gate_.limits()) && job.runnable()) samples.raise_peak(job);
    }
    if (options_.cold_start) time_cold_starts(jobs_, device_, [&](Job& job) { return samples.time_first_answer(job); });
    checks.judge(document, samples);
    count_single_items();
  }

  // --tolerance asks for a check. Where no model has two targets, it is of the models against the first.
  void find_what_to_compare(Document& document, const OutputChecks& checks) {
    document.settings["tolerance"] = fmt::format("{}", *options_.tolerance);
    if (options_.gate.against) return;  // a model that has no old version is named as such
    if (std::ranges::any_of(jobs_, [](const Job& job) { return job.result.fault.has_value(); })) return;
    if (std::ssize(checks.uncompared()) == std::ranges::count_if(jobs_, &Job::runnable)) {
      for (Conditions& conditions : conditions_) conditions.family = nullptr;
    }
    const std::vector<std::string> alone = checks.uncompared();
    if (alone.empty()) return;
    throw bad_input(
        fmt::format("--tolerance has nothing to compare with {}; name a second model or a second --on that runs it",
                    some_of(alone)));
  }

  std::size_t place_of(const Job& job) const { return &job - jobs_.data(); }

  // Beside a batch, a run of one item has that figure too.
  void count_single_items() {
    const auto has_it = [](const Job& job) { return job.result.costs && job.result.costs->items_per_second; };
    if (std::ranges::none_of(jobs_, has_it)) return;
    for (Job& job : jobs_) {
      if (job.result.costs && !has_it(job)) job.result.costs->items_per_second = job.result.costs->runs_per_second;
    }
  }

  static void save(const std::vector<Tensor>& outputs, const Job& job, const std::optional<MadeAudio>& made,
                   const Path& folder) {
    claim_folder(folder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_readable(outputs[i])) write_value_file(folder / std::to_string(i), outputs[i]);
    }
    const auto wave =
        made && made->rate ? find_by_name(job.result.outputs->at(made->output), infos_of(outputs)) : std::nullopt;
    if (wave) write_wav(folder / fmt::format("{}.wav", *wave), audio_in(outputs[*wave], *made->rate));
  }

  void time_cache(Job& job, const std::vector<Tensor>& inputs) try {
    job.result.reason = time_compile_cache(device_, job, inputs);
    if (job.result.reason) job.result.status = Status::wrong_output;
  } catch (const Error& error) {
    job.result.fail(error);
  }

  const BenchOptions& options_;
  Device& device_;
  Gate gate_;
  std::vector<Job> jobs_;
  std::vector<Conditions> conditions_;  // of each job
};

}  // namespace

Document bench(const BenchOptions& options) {
  check_timing(options.timing);
  check_variations(options);
  check_gate(options.gate, options.timing, "bench");
  if (options.save_outputs) claim_folder(*options.save_outputs);
  return on_each_device(options, [&](BenchOptions& own) {
    if (own.save_outputs && several_devices(options.device))
      *own.save_outputs += "/" + distinct_place_name(own.device.names[0]);
    Device device(own.device);
    return Bench(own, device).run();
  });
}

}  // namespace nndyno

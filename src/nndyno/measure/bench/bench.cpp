#include "nndyno/measure/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/peak_memory.h"
#include "nndyno/engine/precision.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/same_answer.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/engine/timing/cold_start.h"
#include "nndyno/engine/timing/compile_cache.h"
#include "nndyno/engine/timing/paired.h"
#include "nndyno/limits/judge.h"
#include "nndyno/measure/bench/sweep.h"
#include "nndyno/measure/gate/gate.h"
#include "nndyno/measure/planned.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/model_samples.h"
#include "nndyno/samples/peer_sizes.h"
#include "nndyno/samples/value_file.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

// What the targets of one model share at one shape: the inputs, made for the first to ask, and the first's answers.
struct Entry {
  std::vector<TensorInfo> declared;
  std::optional<Draw> draw;
  SampleRecord record;
  std::vector<Warning> warnings;  // of the inputs, and so of every job that gets them
  bool generated = false;
  Job* reference = nullptr;
  std::vector<std::vector<Tensor>> answers;  // to the first runs of the draw
  std::size_t answer_bytes = 0;
};

// Targets that call different signatures or methods run different functions.
using Function = std::pair<const Model*, std::string>;

class Bench {
 public:
  Bench(const BenchOptions& options, Device& device)
      : options_(options), device_(device), gate_(options.gate, device_) {}

  Document run(std::optional<std::vector<Job>> planned = std::nullopt) {
    Document document = begin_document("bench", device_, options_.device);
    record_timing(document.settings, options_.timing);
    record_inputs(document, options_.inputs);
    warn_of_idle_flags(document, options_.inputs);
    record_variations(document.settings, options_);
    planned_ = planned.has_value();
    jobs_ = planned ? std::move(*planned) : plan();
    conditions_ = spread_jobs(jobs_, options_, device_);
    for (Job& job : jobs_) conditions_[place_of(job)].group = gate_.group_of(job, conditions_[place_of(job)].group);
    gate_.check_pairs();
    if (options_.cold_start) document.settings["cold_start"] = "true";
    if (!jobs_.empty()) measure(document);
    gate_.add_left_out(jobs_);
    finish_document(document, jobs_, device_);
    if (!planned_) gate_.judge(document, jobs_);
    return document;
  }

 private:
  std::vector<Job> plan() {
    const std::vector<ModelPtr> models = find_models(options_.models, device_, {options_.targets, device_});
    const Named sources{options_.models, options_.targets, options_.inputs.text.tokenizer};
    std::vector<Job> jobs = plan_jobs(gate_.models_to_run(models, sources), options_.targets, device_);
    if (gate_.compares() || gate_.has_limits() || options_.tolerance) return gate_.with_each_signature(jobs);
    std::ranges::for_each(jobs, warn_of_other_signatures);
    return jobs;
  }

  void measure(Document& document) {
    if (options_.tolerance) find_what_to_compare(document);
    for (const Job& job : jobs_) functions_.insert(function_of(job));
    if (jobs_.size() == 1 && options_.timing.margin != TimingOptions().margin)
      warn_of_unused(document, "--margin", "one result gets no verdict");

    std::vector<TimedJob> timed;
    timed.reserve(jobs_.size());
    for (Job& job : jobs_) timed.emplace_back(job, workload_for(job), options_.timing, device_);
    PairedOutcome outcome =
        time_in_pairs(timed, options_.timing, device_, document.devices.front().before, options_.inputs.seed);
    document.stop = outcome.stop;
    std::ranges::move(outcome.warnings, std::back_inserter(document.warnings));

    for (Job& job : jobs_) {
      if (options_.compile_cache && job.runnable()) time_cache(job);
      if (gate_.limits_figure("peak_bytes") && job.runnable()) raise_peak(job);
    }
    if (options_.cold_start) time_cold_starts(jobs_, device_, [&](Job& job) { return time_first_answer(job); });
    if (planned_) disagreements_.clear();
    for (const auto& [job, disagreement] : disagreements_) judge(*job, disagreement);
    if (options_.tolerance) note_unchecked_samples();
    for (auto& [job, warning] : unchecked_) job->result.warnings.push_back(std::move(warning));
    for (Job& job : jobs_) {
      if (options_.tolerance && job.runnable() && job.result.latency && entry_of(job).reference != &job)
        hold_to_tolerance(document, job);
    }
    warn_of_precisions(document.warnings);
    count_single_items();
  }

  struct Disagreement {
    std::size_t step;  // of a cycle
    std::size_t run;   // of its draw
    std::string problem;
  };

  Function function_of(const Job& job) const {
    const Model* model = across_models_ ? nullptr : job.model.get();
    if (options_.tolerance) model = gate_.today(model);  // so that two versions' outputs are compared
    return {model, signature_named_by(job.target)};
  }

  // The jobs whose outputs no other's can be held against.
  std::vector<std::string> uncompared() const {
    const auto key = [&](const Job& job) { return std::pair(function_of(job), choices_of(job).front().label); };
    std::map<std::pair<Function, std::string>, int> counts;
    for (const Job& job : jobs_) {
      if (job.runnable()) ++counts[key(job)];
    }
    std::vector<std::string> names;
    for (const Job& job : jobs_) {
      if (job.runnable() && counts[key(job)] == 1) names.push_back(job.result.name);
    }
    return names;
  }

  // --tolerance asks for a check. Where no model has two targets, it is of the models against the first.
  void find_what_to_compare(Document& document) {
    document.settings["tolerance"] = fmt::format("{}", *options_.tolerance);
    if (options_.gate.against) return;  // a model that has no old version is named as such
    if (std::ranges::any_of(jobs_, [](const Job& job) { return job.result.fault.has_value(); })) return;
    across_models_ = std::ssize(uncompared()) == std::ranges::count_if(jobs_, &Job::runnable);
    const std::vector<std::string> alone = uncompared();
    if (alone.empty()) return;
    throw bad_input(
        fmt::format("--tolerance has nothing to compare with {}; name a second model or a second --on that runs it",
                    some_of(alone)));
  }

  std::size_t place_of(const Job& job) const { return &job - jobs_.data(); }
  const std::vector<InputChoice>& choices_of(const Job& job) const { return conditions_[place_of(job)].inputs; }
  Entry& entry_of(const Job& job, std::size_t step = 0) {
    return entries_[{function_of(job), choices_of(job).at(step).label}];
  }

  std::unique_ptr<TimingMode> mode_for(Job& job) {
    const auto& [concurrency, rate] = conditions_[place_of(job)].traffic;
    if (rate) return timing_at_rate(concurrency.value_or(1), *rate);
    if (concurrency) return concurrent_timing(*concurrency);
    if (options_.cycles.empty()) {
      SampleTimingOptions timing{.pause = options_.timing.pause};
      if (options_.tolerance) {
        timing.later_outputs = [&](protocol::StepOutputs later) {
          return take_answer(job, 0, later.step, std::move(later.outputs));
        };
      }
      return sample_timing(std::move(timing));
    }
    std::vector<std::string> labels;
    for (const InputChoice& choice : choices_of(job)) labels.push_back(choice.label);
    return cycling_timing(options_.timing.pause, labels, [&](protocol::StepOutputs later) {
      take_answer(job, later.step, 0, std::move(later.outputs));
    });
  }

  Workload workload_for(Job& job) {
    return {
        .steps = [&](const std::vector<TensorInfo>& declared) { return steps_for(job, declared); },
        .mode = mode_for(job),
        .first_outputs = [&](std::vector<Tensor> outputs) { take_answer(job, 0, 0, std::move(outputs)); },
        .run_failure_hint = [&] { return entry_of(job).generated ? fmt::format("; {}", kGeneratedInputsHint) : ""; },
        .group = conditions_[place_of(job)].group,
        .extras = {.yardstick = options_.yardstick, .net_ratios = gate_.compares(), .limit = gate_.latency_limit()}};
  }

  std::vector<protocol::Step> steps_for(Job& job, const std::vector<TensorInfo>& declared) {
    std::vector<protocol::Step> steps;
    for (std::size_t step = 0; step < choices_of(job).size(); ++step) {
      Entry& entry = entry_of(job, step);
      if (!entry.draw) draw_samples(job, choices_of(job)[step], declared, entry);
      if (!job.result.samples) std::ranges::copy(entry.warnings, std::back_inserter(job.result.warnings));
      try {
        for (const std::vector<Tensor>& run : entry.draw->runs) steps.push_back({in_order_of(declared, run)});
      } catch (const Error& error) {
        if (!across_models_) throw;
        throw bad_input(fmt::format("--tolerance gives every model the first one's inputs: {}", error.what()));
      }
    }
    if (!job.result.samples) job.result.samples = entry_of(job).record;
    return steps;
  }

  // Every model gets the samples that the first one could read.
  void draw_samples(Job& job, const InputChoice& choice, const std::vector<TensorInfo>& declared, Entry& entry) try {
    const ModelFacts facts = facts_of(job, gate_.peers_of(job, jobs_));
    entry.declared = with_peer_sizes(declared, facts, choice.options);
    ModelSamples samples(entry.declared, choice.options, facts, functions_.size() > 1);
    require(options_.cycles.empty() || samples.size() == 1,
            "--cycle sets the shapes of one sample, and --input has several");
    const Draw*& first = first_draws_[{choice.label, samples.record().count}];
    entry.draw = samples.draw(first);
    if (first == nullptr) first = &*entry.draw;
    entry.record = samples.record();
    entry.record.broken = std::ssize(entry.draw->broken);
    entry.generated = samples.generated();
    entry.warnings = samples.warnings();
    if (entry.record.broken > 0)
      entry.warnings.push_back(
          counted_warning(Doubt::broken_samples, "samples that could not be used", entry.draw->broken));
  } catch (const Error& error) {
    if (choice.label.empty()) throw;
    throw Error(error.kind(), fmt::format("it cannot run at {}: {}", choice.label, error.what()));
  }

  // Returns whether the answer to the next run is wanted.
  bool take_answer(Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs) {
    constexpr std::size_t kMostAnswerBytes = 256 << 20;
    Entry& entry = entry_of(job, step);
    const bool first = step == 0 && run == 0;
    if (options_.save_outputs && first) save(outputs, Path(*options_.save_outputs) / std::to_string(place_of(job)));
    if (const auto warning = run == 0 ? non_finite_warning(outputs) : std::nullopt) {
      job.result.warnings.push_back(*warning);
    }
    if (entry.reference == nullptr) entry.reference = &job;
    if (entry.reference == &job) {
      for (const Tensor& output : entry.answers.emplace_back(std::move(outputs)))
        entry.answer_bytes += output.data.size();
      return entry.answer_bytes < kMostAnswerBytes;
    }
    if (first) note_unreadable(entry.answers.front(), job);
    if (disagreements_.contains(&job) || run >= entry.answers.size()) return false;
    if (auto problem = check_agreement(entry.answers[run], outputs, tolerance(*entry.reference, job), job.result))
      disagreements_[&job] = {step, run, std::move(*problem)};
    return true;
  }

  // Outputs that are beyond it have failed the result already.
  void hold_to_tolerance(const Document& document, Job& job) {
    const Measured baseline{&document, &entry_of(job).reference->result};
    const Figure& error = figure_named("relative_error");
    if (const auto doubt = doubt_on_comparison(error, {&document, &job.result}, baseline, Stake::limit))
      rule(job.result, {unjudged(fmt::format("--tolerance {:g}%", 100 * *options_.tolerance), error.key, *doubt)});
  }

  void note_unchecked_samples() {
    for (Job& job : jobs_) {
      if (!job.result.latency || entry_of(job).reference == &job) continue;
      const Entry& entry = entry_of(job);
      const std::int64_t checked =
          std::min(std::ssize(entry.answers) * entry.record.batch, std::ssize(entry.draw->samples));
      const std::int64_t asked = std::min(entry.record.count, options_.inputs.count.value_or(INT64_MAX));
      if (checked >= asked) continue;
      unchecked_[&job] = {
          Doubt::unchecked_samples,
          fmt::format("only {} of the {} samples were compared; {}", checked, asked,
                      entry.record.broken > 0 ? "mend or remove the broken ones"
                                              : "use `nndyno eval --task agree`, or fewer with --input-count")};
    }
  }

  // Beside a batch, a run of one item has that figure too.
  void count_single_items() {
    const auto has_it = [](const Job& job) { return job.result.costs && job.result.costs->items_per_second; };
    if (std::ranges::none_of(jobs_, has_it)) return;
    for (Job& job : jobs_) {
      if (job.result.costs && !has_it(job)) job.result.costs->items_per_second = job.result.costs->runs_per_second;
    }
  }

  void note_unreadable(const std::vector<Tensor>& answer, Job& job) {
    std::vector<std::string> names;
    for (const Tensor& output : answer) {
      if (!is_readable(output)) names.push_back(output.info.name);
    }
    if (!names.empty())
      unchecked_[&job] = {Doubt::unchecked_outputs,
                          "nndyno cannot read these outputs, so they cannot be compared: " + some_of(names)};
  }

  static void save(const std::vector<Tensor>& outputs, const Path& folder) {
    claim_folder(folder);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_readable(outputs[i])) write_value_file(folder / std::to_string(i), outputs[i]);
    }
  }

  double tolerance(const Job& reference, const Job& job) const {
    return options_.tolerance.value_or(default_tolerance(reference, job));
  }

  void raise_peak(Job& job) try {
    const Entry& entry = entry_of(job);
    const auto fixed = [](const TensorInfo& input) {
      return is_static(input.shape) && !input.unknown_rank && !input.bounded;
    };
    auto& memory = job.result.costs.value().memory;
    if (!memory || entry.record.count < 2 || std::ranges::all_of(entry.declared, fixed)) return;
    ModelSamples samples(entry.declared, choices_of(job).front().options, facts_of(job, gate_.peers_of(job, jobs_)),
                         true);
    memory->peak_bytes = std::max(memory->peak_bytes, peak_over_shapes(device_, job, samples).value_or(0));
  } catch (const Error& error) {
    job.result.fail({error.kind(), fmt::format("--max-memory needs every sample to run: {}", error.what())});
  }

  void time_cache(Job& job) {
    try {
      job.result.reason = time_compile_cache(device_, job, entry_of(job).draw->runs.front());
      if (job.result.reason) job.result.status = Status::wrong_output;
    } catch (const Error& error) {
      job.result.fail(error);
    }
  }

  Duration time_first_answer(Job& job) {
    const std::vector<Tensor>& inputs = entry_of(job).draw->runs.front();
    const auto shapes = [&](const std::vector<TensorInfo>& declared) {
      return common_shapes(steps_for(job, declared));
    };
    Session session(device_, job, {.shapes = shapes});
    const protocol::Infer first{.steps = {{in_order_of(session.inputs(), inputs)}}, .with_outputs = false};
    return session.load_time() + session.compile_time() + session.worker().call(first).at(0).time;
  }

  // In a fresh worker.
  std::vector<Tensor> answer_again(Job& job, const std::vector<Tensor>& inputs) {
    Session session(device_, job,
                    {.shapes = [&](const auto& declared) { return infos_of(in_order_of(declared, inputs)); }});
    std::vector<Tensor> outputs = session.infer(in_order_of(session.inputs(), inputs));
    session.explain();
    return outputs;
  }

  // A model that draws random numbers disagrees with itself.
  bool is_random(Entry& entry, std::size_t run) try {
    Job again = *entry.reference;
    const auto outputs = answer_again(again, entry.draw->runs[run]);
    return check_agreement(entry.answers[run], outputs, tolerance(again, again), again.result).has_value();
  } catch (const Error&) {
    return false;  // no excuse was found
  }

  bool agrees_in_float32(Entry& entry, std::size_t run, const Job& job) try {
    if (!lowered_unasked(*entry.reference) && !lowered_unasked(job)) return false;
    Job theirs = lowered_unasked(*entry.reference) ? in_float32(*entry.reference) : *entry.reference;
    Job ours = lowered_unasked(job) ? in_float32(job) : job;
    const auto expected = answer_again(theirs, entry.draw->runs[run]);
    const auto outputs = answer_again(ours, entry.draw->runs[run]);
    return !check_agreement(expected, outputs, tolerance(theirs, ours), ours.result);
  } catch (const Error&) {
    return false;
  }

  void judge(Job& job, const Disagreement& disagreement) {
    const auto& [step, run, problem] = disagreement;
    Entry& entry = entry_of(job, step);
    const std::string shape = options_.cycles.empty() ? "" : " at " + choices_of(job)[step].label;
    const std::string message =
        fmt::format("against {}{}, {}",
                    job.model != entry.reference->model ? entry.reference->result.name : entry.reference->result.target,
                    shape, problem);
    if (is_random(entry, run)) {
      unchecked_[&job] = {Doubt::random_outputs,
                          "the model's outputs differ from one process to the next, so they cannot be compared"};
      job.result.output_checks.reset();
    } else if (!options_.tolerance && rounding_can_reorder(*entry.reference, job)) {
      job.result.warnings.push_back(
          {Doubt::ranked_outputs,
           message +
               "; the model ranks its results, so rounding may only have reordered them: check with `nndyno eval`"});
    } else if (job.runnable()) {
      job.result.status = Status::wrong_output;
      job.result.reason = message + (agrees_in_float32(entry, run, job) ? fp32_advice({entry.reference, &job}) : "");
    } else {
      job.result.warnings.push_back({Doubt::wrong_output, message});
    }
  }

  void warn_of_precisions(std::vector<Warning>& warnings) {
    for (const Job& job : jobs_) {
      if (!job.result.latency) continue;
      const Job* reference = entry_of(job).reference;
      const auto& [ours, theirs] = std::tie(job.result.in_force->precision, reference->result.in_force->precision);
      if (ours != theirs && job.model == reference->model && (ours.empty() || theirs.empty())) {
        const auto [silent, other] = ours.empty() ? std::pair(&job, reference) : std::pair(reference, &job);
        warnings.push_back(
            {Doubt::unknown_precision,
             fmt::format("{}: {} does not say its precision, so it may not have done the same work as {} in {}",
                         job.result.name, silent->result.target, other->result.target, ours + theirs)});
      }
    }
  }

  const BenchOptions& options_;
  Device& device_;
  Gate gate_;
  std::vector<Job> jobs_;
  std::vector<Conditions> conditions_;  // of each job
  bool planned_ = false;                // by a caller that judges the outputs itself
  bool across_models_ = false;
  std::set<Function> functions_;
  std::map<std::pair<Function, std::string>, Entry> entries_;
  std::map<std::pair<std::string, std::int64_t>, const Draw*> first_draws_;  // by label, and the count of samples
  std::map<Job*, Disagreement> disagreements_;
  std::map<Job*, Warning> unchecked_;  // why its outputs, or some, were not compared
};

}  // namespace

Document bench_jobs(const BenchOptions& options, std::vector<Job> jobs, Device& device) {
  return Bench(options, device).run(std::move(jobs));
}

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

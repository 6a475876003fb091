#include "nndyno/engine/timing/timed_samples.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/facts.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/peak_memory.h"
#include "nndyno/engine/same_answer.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/peer_sizes.h"

namespace nndyno {

std::vector<protocol::Step> Drawn::steps_of(std::size_t answer) const {
  std::vector<protocol::Step> steps;
  for (std::size_t begun = 0; const Piece& piece : draw.runs) {
    begun += piece.step.continues ? 0 : 1;
    if (begun == answer + 1) steps.push_back(piece.step);
  }
  return steps;
}

void TimedSamples::time(Document& document, std::uint64_t seed) {
  if (options_.timing.sustain) options_.timing = as_fixed_work(options_.timing);
  if (!options_.start) options_.start.emplace(document.devices.front().before.temperature_c);
  std::vector<TimedJob> timed;
  timed.reserve(jobs_.size());
  for (Job& job : jobs_) timed.emplace_back(job, workload_for(job), options_.timing, device_);
  PairedOutcome outcome = time_in_pairs(timed, options_.timing, device_, document.devices.front().before, seed);
  if (options_.timing.sustain) compare_settled(jobs_, outcome.warnings);
  document.stop = outcome.stop;
  std::ranges::move(outcome.warnings, std::back_inserter(document.warnings));
  for (Job& job : jobs_) {
    if (job.result.comparison) compare_parts(job.result, jobs_[job.result.comparison->baseline].result);
    if (job.result.latency && options_.on_answer && drawn(job).draw.streamed) guarded(job, [&] { answer_clips(job); });
  }
}

// One chunk says little, and shows nothing of the state. So a stream's answer is all that it makes of a clip.
void TimedSamples::answer_clips(Job& job) const {
  const Drawn& runs = drawn(job);
  const auto shapes = [&](const auto& declared) {
    return infos_of(in_order_of(declared, runs.draw.runs.front().step.inputs));
  };
  Session session(device_, job, {.shapes = shapes});
  for (std::size_t clip = 0; clip < runs.draw.samples.size(); ++clip) {
    if (!take_answer(job, 0, clip, session.answer(runs.steps_of(clip), true)) || !options_.later_answers) return;
  }
}

void TimedSamples::take_first_outputs(Job& job, std::vector<Tensor> outputs) {
  const Drawn& runs = drawn(job);
  const std::optional<MadeAudio>& made = made_[&job] =
      made_audio(*job.result.inputs, infos_of(outputs), conditions_of(job).inputs.front().options.audio,
                 facts_of(job, conditions_of(job).peers), runs.audio_rate);
  if (made && !made->rate) job.result.warnings.push_back(unknown_rate_warning(outputs[made->output].info));
  if (made && made->rate && !runs.audio_rate)
    std::tie(audio_.at(&job)->output, audio_.at(&job)->output_rate) =
        std::pair(made->output, static_cast<double>(*made->rate));
  if (!runs.draw.streamed) take_answer(job, 0, 0, std::move(outputs));
}

TimedSamples::Key TimedSamples::key_of(const Job& job, std::size_t step) const {
  return {job.model.get(), signature_named_by(job.target), conditions_of(job).inputs.at(step).label};
}

ModelFacts TimedSamples::facts_for(const Job& job) const {
  ModelFacts facts = facts_of(job, conditions_of(job).peers);
  facts.usual_side = options_.usual_side.value_or(facts.usual_side);
  return facts;
}

std::unique_ptr<TimingMode> TimedSamples::mode_for(Job& job) {
  const auto& [concurrency, rate] = conditions_of(job).traffic;
  const auto audio = audio_[&job] = std::make_shared<RunAudio>();
  if (rate) return timing_at_rate(concurrency.value_or(1), *rate);
  if (concurrency) return concurrent_timing(*concurrency);
  if (conditions_of(job).inputs.size() <= 1) {
    SampleTimingOptions timing{.pause = options_.timing.pause, .audio = audio};
    if (options_.later_answers) {
      timing.later_outputs = [&](protocol::StepOutputs later) {
        return take_answer(job, 0, later.step, std::move(later.outputs));
      };
    }
    if (const auto length = options_.timing.sustain)
      return sustained_timing(sample_timing(std::move(timing)), *length, *options_.start, device_, job.result);
    return sample_timing(std::move(timing));
  }
  std::vector<std::string> labels;
  for (const InputChoice& choice : conditions_of(job).inputs) labels.push_back(choice.label);
  return cycling_timing(options_.timing.pause, labels, [&](protocol::StepOutputs later) {
    take_answer(job, later.step, 0, std::move(later.outputs));
  });
}

Workload TimedSamples::workload_for(Job& job) {
  return {.steps = [&](const std::vector<TensorInfo>& declared) { return steps_for(job, declared); },
          .mode = mode_for(job),
          .first_outputs = [&](std::vector<Tensor> outputs) { take_first_outputs(job, std::move(outputs)); },
          .run_failure_hint = [&] { return drawn(job).generated ? fmt::format("; {}", kGeneratedInputsHint) : ""; },
          .group = conditions_of(job).group,
          .extras = options_.extras};
}

std::vector<protocol::Step> TimedSamples::steps_for(Job& job, const std::vector<TensorInfo>& declared) {
  std::vector<protocol::Step> steps;
  RunAudio& audio = *audio_.at(&job);
  audio.seconds.clear();
  for (std::size_t step = 0; step < conditions_of(job).inputs.size(); ++step) {
    const Drawn& runs = draw_for(job, step, declared);
    if (!job.result.samples) std::ranges::copy(runs.warnings, std::back_inserter(job.result.warnings));
    try {
      for (const auto& [run, seconds] : runs.draw.runs) {
        steps.push_back({in_order_of(declared, run.inputs), run.reset || job.model->parts, run.continues, run.carry});
        audio.seconds.push_back(seconds);
      }
      audio.streamed = runs.draw.streamed;
    } catch (const Error& error) {
      if (conditions_of(job).family != nullptr) throw;
      throw bad_input(fmt::format("--tolerance gives every model the first one's inputs: {}", error.what()));
    }
  }
  if (!job.result.samples) job.result.samples = drawn(job).record;
  return steps;
}

const Drawn& TimedSamples::draw_for(const Job& job, std::size_t step, const std::vector<TensorInfo>& declared) {
  Key key = key_of(job, step);
  if (drawn_.contains(key)) return *drawn_.at(key);
  const Drawn*& shared = of_family_[{conditions_of(job).family, std::get<1>(key), std::get<2>(key)}];
  const Drawn& runs = shared != nullptr ? *shared : draw(job, conditions_of(job).inputs[step], declared);
  if (runs.record.kind == SampleKind::generated || runs.record.kind == SampleKind::arrays) shared = &runs;
  return *(drawn_[std::move(key)] = &runs);
}

// Every model gets the samples that the first one could read.
Drawn& TimedSamples::draw(const Job& job, const InputChoice& choice, const std::vector<TensorInfo>& declared) try {
  const ModelFacts facts = facts_for(job);
  Drawn& runs = draws_.emplace_back(Drawn{with_peer_sizes(declared, facts, choice.options)});
  ModelSamples samples(runs.declared, choice.options, facts, options_.other_models);
  require(conditions_of(job).inputs.size() == 1 || samples.size() == 1,
          "--cycle sets the shapes of one sample, and --input has several");
  const Draw*& first = first_draws_[{choice.label, samples.record().count}];
  runs.draw = samples.draw(first);
  require(conditions_of(job).inputs.size() == 1 || runs.draw.runs.size() == 1,
          "--cycle sets the shapes of one run, and the clip takes several");
  if (first == nullptr) first = &runs.draw;
  runs.audio_rate = samples.audio_rate();
  runs.record = samples.record();
  runs.record.broken = std::ssize(runs.draw.broken);
  runs.generated = samples.generated();
  runs.warnings = samples.warnings();
  if (runs.record.broken > 0)
    runs.warnings.push_back(counted_warning(Doubt::broken_samples, "samples that could not be used", runs.draw.broken));
  return runs;
} catch (const Error& error) {
  if (choice.label.empty()) throw;
  throw Error(error.kind(), fmt::format("it cannot run at {}: {}", choice.label, error.what()));
}

bool TimedSamples::take_answer(Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs) const {
  if (const auto warning = run == 0 ? non_finite_warning(outputs) : std::nullopt)
    job.result.warnings.push_back(*warning);
  return options_.on_answer && options_.on_answer(job, step, run, std::move(outputs));
}

void TimedSamples::raise_peak(Job& job) const try {
  const Drawn& runs = drawn(job);
  const auto fixed = [](const TensorInfo& input) {
    return is_static(input.shape) && !input.unknown_rank && !input.bounded;
  };
  auto& memory = job.result.costs.value().memory;
  if (!memory || runs.record.count < 2 || std::ranges::all_of(runs.declared, fixed)) return;
  ModelSamples samples(runs.declared, conditions_of(job).inputs.front().options, facts_for(job), true);
  memory->peak_bytes = std::max(memory->peak_bytes, peak_over_shapes(device_, job, samples).value_or(0));
} catch (const Error& error) {
  job.result.fail({error.kind(), fmt::format("--max-memory needs every sample to run: {}", error.what())});
}

Duration TimedSamples::time_first_answer(Job& job) {
  const auto shapes = [&](const std::vector<TensorInfo>& declared) { return common_shapes(steps_for(job, declared)); };
  Session session(device_, job, {.shapes = shapes});
  const protocol::Infer first{.steps = {{in_order_of(session.inputs(), drawn(job).draw.runs.front().step.inputs)}},
                              .with_outputs = false};
  return session.load_time() + session.compile_time() + session.worker().call(first).at(0).time;
}

}  // namespace nndyno

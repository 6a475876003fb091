#include "nndyno/measure/bench/output_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/composite.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/precision.h"
#include "nndyno/engine/same_answer.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/limits/judge.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

void warn_of_precision(std::vector<Warning>& warnings, const Job& job, const Job& reference) {
  const auto& [ours, theirs] = std::tie(job.result.in_force->precision, reference.result.in_force->precision);
  if (ours == theirs || job.model != reference.model || (!ours.empty() && !theirs.empty())) return;
  const auto [silent, other] = ours.empty() ? std::pair(&job, &reference) : std::pair(&reference, &job);
  warnings.push_back(
      {Doubt::unknown_precision,
       fmt::format("{}: {} does not say its precision, so it may not have done the same work as {} in {}",
                   job.result.name, silent->result.target, other->result.target, ours + theirs)});
}

}  // namespace

OutputChecks::Key OutputChecks::key_of(const Job& job, std::size_t step) const {
  return {conditions_of(job).family, signature_named_by(job.target), conditions_of(job).inputs.at(step).label};
}

double OutputChecks::tolerance(const Job& reference, const Job& job) const {
  return tolerance_.value_or(default_tolerance(reference, job));
}

std::vector<std::string> OutputChecks::uncompared() const {
  std::map<Key, int> counts;
  for (const Job& job : jobs_) {
    if (job.runnable()) ++counts[key_of(job)];
  }
  std::vector<std::string> names;
  for (const Job& job : jobs_) {
    if (job.runnable() && counts[key_of(job)] == 1) names.push_back(job.result.name);
  }
  return names;
}

bool OutputChecks::take(Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs) {
  constexpr std::size_t kMostAnswerBytes = 256 << 20;
  Reference& reference = references_[key_of(job, step)];
  if (reference.job == nullptr) reference.job = &job;
  if (reference.job == &job) {
    for (const Tensor& output : reference.answers.emplace_back(std::move(outputs)))
      reference.bytes += output.data.size();
    return reference.bytes < kMostAnswerBytes;
  }
  if (step == 0 && run == 0) note_unreadable(reference.answers.front(), job);
  if (disagreements_.contains(&job) || run >= reference.answers.size()) return false;
  if (auto problem = check_agreement(reference.answers[run], outputs, tolerance(*reference.job, job), job.result))
    disagreements_[&job] = {step, run, std::move(*problem)};
  return true;
}

void OutputChecks::judge(Document& document, const TimedSamples& samples) {
  for (const auto& [job, disagreement] : disagreements_) judge(*job, disagreement, samples);
  for (Job& job : jobs_) {
    const Job* reference = job.result.latency ? references_.at(key_of(job)).job : &job;
    if (tolerance_ && reference != &job) {
      note_unchecked_samples(job, samples.drawn(job));
      guarded(job, [&] { warn_of_moved_classes(job, *reference); });
    }
    if (unchecked_.contains(&job)) job.result.warnings.push_back(unchecked_.at(&job));
    if (reference != &job) warn_of_precision(document.warnings, job, *reference);
    if (tolerance_ && reference != &job && job.runnable()) hold_to_tolerance(document, job, *reference);
  }
}

// Outputs that are beyond it have failed the result already.
void OutputChecks::hold_to_tolerance(const Document& document, Job& job, const Job& reference) const {
  const Figure& error = figure_named("relative_error");
  if (const auto doubt =
          doubt_on_comparison(error, {&document, &job.result}, {&document, &reference.result}, Stake::limit))
    rule(job.result, {unjudged(fmt::format("--tolerance {:g}%", 100 * *tolerance_), error.key, *doubt)});
}

void OutputChecks::note_unchecked_samples(Job& job, const Drawn& drawn) {
  const std::int64_t answered = std::ssize(references_.at(key_of(job)).answers) * drawn.record.batch;
  const std::int64_t checked = std::min(answered, std::ssize(drawn.draw.samples) - (drawn.draw.cut ? 1 : 0));
  const std::int64_t asked =
      std::min(drawn.record.count, conditions_of(job).inputs.front().options.count.value_or(INT64_MAX));
  if (checked >= asked) return;
  unchecked_[&job] = {
      Doubt::unchecked_samples,
      fmt::format("only {} of the {} samples were compared; {}", checked, asked,
                  drawn.record.broken > 0 ? "mend or remove the broken ones"
                                          : "use `nndyno eval --task agree`, or fewer with --input-count")};
}

void OutputChecks::note_unreadable(const std::vector<Tensor>& answer, Job& job) {
  std::vector<std::string> names;
  for (const Tensor& output : answer) {
    if (!is_readable(output)) names.push_back(output.info.name);
  }
  if (!names.empty())
    unchecked_[&job] = {Doubt::unchecked_outputs,
                        "nndyno cannot read these outputs, so they cannot be compared: " + some_of(names)};
}

// In a fresh worker.
std::vector<Tensor> OutputChecks::answer_again(Job& job, const Drawn& drawn, std::size_t run) const {
  const std::vector<protocol::Step> steps = drawn.steps_of(run);
  const std::vector<Tensor>& inputs = steps.front().inputs;
  Session session(device_, job,
                  {.shapes = [&](const auto& declared) { return infos_of(in_order_of(declared, inputs)); }});
  std::vector<Tensor> outputs = session.answer(steps, drawn.draw.streamed);
  session.explain();
  return outputs;
}

// A model that draws random numbers disagrees with itself.
bool OutputChecks::is_random(Job job, const Drawn& drawn, std::size_t run, const std::vector<Tensor>& answer) const
    try {
  return check_agreement(answer, answer_again(job, drawn, run), tolerance(job, job), job.result).has_value();
} catch (const Error&) {
  return false;  // no excuse was found
}

bool OutputChecks::agrees_in_float32(const Job& reference, const Job& job, const Disagreement& where,
                                     const TimedSamples& samples) const try {
  if (!lowered_unasked(reference) && !lowered_unasked(job)) return false;
  Job theirs = lowered_unasked(reference) ? in_float32(reference) : reference;
  Job ours = lowered_unasked(job) ? in_float32(job) : job;
  const auto expected = answer_again(theirs, samples.drawn(reference, where.step), where.run);
  const auto outputs = answer_again(ours, samples.drawn(job, where.step), where.run);
  return !check_agreement(expected, outputs, tolerance(theirs, ours), ours.result);
} catch (const Error&) {
  return false;
}

void OutputChecks::judge(Job& job, const Disagreement& disagreement, const TimedSamples& samples) {
  const auto& [step, run, problem] = disagreement;
  const Reference& reference = references_.at(key_of(job, step));
  const Job& first = *reference.job;
  const std::vector<InputChoice>& choices = conditions_of(job).inputs;
  const std::string where = choices.size() > 1 ? " at " + choices[step].label
                            : samples.drawn(job).draw.samples.size() > 1 && samples.drawn(job).draw.runs.size() > 1
                                ? " on the first sample that differs"
                                : "";
  const std::string message = fmt::format(
      "against {}{}, {}", job.model != first.model ? first.result.name : first.result.target, where, problem);
  if (is_random(first, samples.drawn(first, step), run, reference.answers[run])) {
    unchecked_[&job] = {Doubt::random_outputs,
                        "the model's outputs differ from one process to the next, so they cannot be compared"};
    job.result.output_checks.reset();
  } else if (!tolerance_ && rounding_can_reorder(first, job)) {
    job.result.warnings.push_back(
        {Doubt::ranked_outputs,
         message +
             (job.model->parts
                  ? "; rounding can change a token, and all that follow: check with `nndyno eval --task transcribe`"
                  : "; the model ranks its results, so rounding may only have reordered them: check with `nndyno "
                    "eval`")});
  } else if (job.runnable()) {
    job.result.status = Status::wrong_output;
    job.result.reason =
        message + (agrees_in_float32(first, job, disagreement, samples) ? fp32_advice({&first, &job}) : "");
  } else {
    job.result.warnings.push_back({Doubt::wrong_output, message});
  }
}

}  // namespace nndyno

#include "nndyno/measure/tune/quality.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/limits/judge.h"
#include "nndyno/limits/settle.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr double kRounding = 1e-4;  // the relative error that float32 alone can leave

struct BesideReference {
  const Result& ours;
  const Result& reference;
  bool same_model;
  bool quantized;  // and another model

  bool rounds_otherwise() const {
    return quantized || (ours.in_force && ours.in_force->precision != reference.in_force->precision);
  }

  // On a generated input, only outputs that agree to float32's own rounding say anything of real ones.
  bool rounds_on_made_up_input() const {
    return ours.samples && ours.samples->kind == SampleKind::generated && rounds_otherwise() &&
           figure_named("relative_error").of(ours) > kRounding;
  }

  // Then it has nothing to lose against the reference on other samples. A task with a truth keeps only the answers.
  bool computes_the_same() const {
    if (same_model && !rounds_otherwise()) return true;
    if (const auto error = figure_named("relative_error").of(ours)) return *error <= kRounding;
    if (rounds_otherwise() || !ours.evaluation || !ours.evaluation->comparison) return false;
    return ours.evaluation->comparison->flip_count == 0 && ours.evaluation->comparison->difference.value_or(0) == 0;
  }
};

// A search takes the fastest candidate that passes, so one that is only just within a bound has often been lucky.
Limits for_unseen_samples(Limits limits, bool computes_the_same) {
  for (Limit& limit : limits) limit.by_interval = !(computes_the_same && limit.needs_baseline());
  return limits;
}

// It failed for its samples or its kind of limit, which all the candidates share.
bool no_candidate_could_pass(const Result& result, const Limits& limits) {
  if (result.fault || !result.evaluation || !result.reason) return false;
  return result.evaluation->left_out > 0 ||
         (cosine_is_blind(result) && std::ranges::count(limits, "--max-error", &Limit::flag) == 0);
}

// Of a drop in the share of right answers, where the samples leave room for a loss although none was seen.
void refuse_too_few_for_a_copy(const EvalRecord& evaluation, const Limits& limits) {
  if (!evaluation.comparison || !evaluation.comparison->gained) return;
  const std::int64_t count = evaluation.comparison->images;
  for (const Limit& limit : limits) {
    if (!limit.of_drop) continue;
    const auto needed = fewest_samples_for(limit);
    if (needed && count >= *needed) continue;
    throw bad_input(fmt::format(
        "--quantize: besides those that fit the copies there are {} samples, which cannot show that a copy keeps {}. "
        "Even if no answer changed, {}, or give --max-error and no --task",
        count, limit.text,
        needed ? fmt::format("that would take {}; give more", *needed) : "no number could; widen the limit"));
  }
}

// The reference keeps any limit against itself, unless a doubt voids that limit for every candidate.
std::vector<LimitCheck> checks_of_reference(Measured reference, const Limits& limits) {
  std::vector<LimitCheck> checks = check_limits(limits, reference);
  for (LimitCheck& check : check_limits(limits, reference, reference)) {
    if (check.doubt && std::ranges::count(checks, check.limit, &LimitCheck::limit) == 0)
      checks.push_back(std::move(check));
  }
  return checks;
}

const LimitCheck* check_of(const Result& result, const Limit& limit) {
  if (!result.limits) return nullptr;
  const auto found = std::ranges::find(*result.limits, limit.text, &LimitCheck::limit);
  return found == result.limits->end() ? nullptr : &*found;
}

}  // namespace

void rule_on_quality(Document& document, const std::vector<const Candidate*>& candidates, const Limits& limits) {
  const Measured reference{&document, &document.results.front()};
  for (std::size_t place = 1; place < candidates.size(); ++place) {
    Result& result = document.results[place];
    const ModelPtr& model = candidates[place]->job.model;
    const bool same_model = model == candidates.front()->job.model;
    const BesideReference beside{result, *reference.result, same_model, model->summary.quantized && !same_model};
    if (beside.rounds_on_made_up_input())
      result.warnings.push_back(
          {Doubt::generated_inputs,
           "a generated input says little of what rounding costs on real ones; give yours with --input"});
    if (candidates[place]->made() && result.evaluation && !result.fault)
      refuse_too_few_for_a_copy(*result.evaluation, limits);
    rule(result, check_limits(for_unseen_samples(limits, beside.computes_the_same()), {&document, &result}, reference));
  }
  rule(document.results.front(), checks_of_reference(reference, for_unseen_samples(limits, true)));
  for (const Result& result : document.results) {
    if (no_candidate_could_pass(result, limits)) throw bad_input(*result.reason);
  }
}

// A limit on the error itself is aimed at, and a little beyond: layers help less on these samples than on those that
// chose them. Any other figure is taken to follow the error, by steps that each halve its square.
std::optional<double> error_to_keep(const Result& copy, const Result& reference, const Limits& limits) {
  constexpr double kBeyond = 0.9;  // or as far again, if that is less
  constexpr double kLeastStep = 0.97;
  constexpr double kBlindStep = 0.7;
  std::optional<double> share;
  for (const Limit& limit : limits) {
    const LimitCheck* check = check_of(copy, limit);
    if (check == nullptr || check->ruling == Ruling::kept || !check->value) continue;
    const LimitCheck* flawless = check_of(reference, limit);
    if (!check->interval || (flawless != nullptr && flawless->open)) return std::nullopt;
    const bool direct = limit.figure == &figure_named("relative_error") && !limit.of_drop;
    const double step = limit.bound / check->interval->high;
    share = std::min(share.value_or(kLeastStep), direct ? step * std::max(step, kBeyond) : kBlindStep);
  }
  return share;
}

}  // namespace nndyno

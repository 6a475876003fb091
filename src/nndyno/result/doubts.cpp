#include "nndyno/result/doubts.h"

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/result/figures.h"

namespace nndyno {
namespace {

// The verdicts on a figure that a doubt voids, as a set of bits.
using Voids = unsigned;
constexpr Voids kBound = 1;          // a limit on the figure itself
constexpr Voids kOneSided = 2;       // a comparison in which only one side has the doubt
constexpr Voids kSharedLimit = 4;    // a limit on a comparison in which both have it
constexpr Voids kSharedVerdict = 8;  // such a comparison's own verdict
constexpr Voids kUnlessShared = kBound | kOneSided;
constexpr Voids kLimits = kUnlessShared | kSharedLimit;
constexpr Voids kAll = kLimits | kSharedVerdict;

struct Effect {
  Voids time = 0;  // and so energy
  Voids memory = 0;
  Voids quality = 0;
  Voids energy = 0;
  std::string_view only;    // the one figure that it bears on
  std::string_view advice;  // where the warning has none
};

Effect effect_of(Doubt kind) {
  using enum Doubt;
  constexpr std::string_view kMend = "mend these, or remove them from the samples and from any truth";
  switch (kind) {
    // The work is not the application's, or not all of it.
    case default_shape:
    case guessed_inputs:
      return {.time = kUnlessShared, .memory = kUnlessShared};
    case uncounted_cache:
      return {.memory = kBound};
    case uncounted_copies:
    case untimed_samples:
      return {.time = kLimits};
    case non_finite_output:
      return {.time = kUnlessShared, .quality = kAll};
    case not_settled:
    case software_device:
      return {.time = kAll};
    case energy_not_covered:
      return {.energy = kAll};

    // Each figure is true, but the sides were not treated alike.
    case unlike_work:
      return {.time = kOneSided, .memory = kOneSided};
    case warm_start:
      return {.time = kAll & ~kBound};
    case crowded_cores:
    case few_requests:
    case infinite_values:
    case truncated_samples:
    case unequal_copies:
    case unsettled:
    case unused_instructions:
      return {.time = kOneSided};

    // A part went unchecked.
    case broken_samples:
    case unread_folders:
      return {.time = kUnlessShared, .memory = kUnlessShared, .quality = kLimits, .advice = kMend};
    case broken_images:
    case broken_labels:
    case left_out:
    case missing_images:
    case missing_samples:
    case unlabelled_images:
    case unlabelled_samples:
    case unlisted_categories:
    case unlisted_images:
      return {.quality = kLimits, .advice = kMend};
    case moved_classes:
    case other_signatures:
    case unchecked_outputs:
    case unchecked_samples:
      return {.quality = kLimits};

    // The figure on quality does not measure the model.
    case foreign_tokenizer:
    case generated_inputs:
    case one_class:
    case random_outputs:
    case ranked_outputs:
      return {.quality = kAll};
    case unknown_classes:
      return {.quality = kUnlessShared};
    case single_number:
      return {.quality = kAll, .only = "cosine"};
    case chance_level:  // of one side alone, it is the finding
      return {.quality = kSharedLimit | kSharedVerdict};

    // The machine, which is the same for both sides and can only make a time longer.
    case busy_machine:
    case governor:
    case hot:
    case no_temperature:
    case not_cooled:
    case not_interleaved:
    // What the application would get too.
    case capacity_unused:
    case denormals:
    case few_streams:
    case fp16_unused:
    case fp32_unused:
    case mixed_capacity:

    case mixed_prompts:
    case no_cache:
    case no_delegate:
    case noisy_runtime:
    case partial_delegation:
    case rate_not_kept:
    case slowed_down:
    case token_limit:
    case too_many_threads:
    case unanswered_pixels:
    case unknown_categories:
    case unknown_precision:
    case unsteady_tokens:
    // A figure is absent, or the result has failed already, so that there is no verdict to void.
    case empty_profile:
    case leaks_unchecked:
    case missing_shards:
    case no_golden_outputs:
    case no_interval:
    case no_reading:
    case unknown_rate:
    case not_cold:
    case not_judged:
    case unchecked:
    case untracked:
    case wrong_output:
    // How the samples, the truth or the outputs were read.
    case chosen_output:
    case fewer_inputs:
    case guessed_column:
    case labels_from_one:
    case other_files:
    case passed_over:
    case raw_pixels:
    case suite_inputs_unused:
    case unknown_key:
    case unused_option:
    // How the work went.
    case changed_by_watching:
    case crashed_after_others:
    case hidden_by_delegate:

    case mixed_machines:
    case mixed_runs:
    case mixed_settings:
    case no_checkpoint:
    case no_last_reading:
    case no_text:
    case not_isolated:
    case not_only_quantized:
    case not_reproduced:
    case not_saved:
    case not_shared:
    case nothing_extracted:
    case overran:
    case profiler_overhead:
    case project_changed:
    case quoted_text:
    case ratio_of_totals:
    case renamed_layers:
    case replaced_inputs:
    case tiny_outputs:
    case unnamed_layers:
      break;
  }
  return {};
}

Effect effect_of(const Warning& warning) {
  static const auto effects = [] {
    std::map<std::string, Effect> all;
    for (const std::string& code : names_in<Doubt>()) all[code] = effect_of(*enum_named<Doubt>(code));
    return all;
  }();
  const auto found = effects.find(warning.code);  // a stored result may have a code that is gone
  return found == effects.end() ? Effect() : found->second;
}

Voids voids_of(const Warning& warning, const Figure& figure) {
  const Effect effect = effect_of(warning);
  if (!effect.only.empty() && effect.only != figure.key) return 0;
  switch (figure.aspect()) {
    case Aspect::time:
      return effect.time;
    case Aspect::memory:
      return effect.memory;
    case Aspect::energy:
      return effect.time | effect.energy;
    case Aspect::quality:
      return effect.quality;
    default:
      return 0;
  }
}

std::vector<const Warning*> warnings_of(Measured side) {
  std::vector<const Warning*> all;
  for (const auto* warnings : {&side.result->warnings, &side.document->warnings}) {
    for (const Warning& warning : *warnings) all.push_back(&warning);
  }
  return all;
}

std::optional<Cause> cause_among(Measured side, const std::function<bool(const Warning&)>& voids) {
  std::optional<std::string> code;
  std::vector<std::string> parts;
  std::string_view advice;
  for (const Warning* warning : warnings_of(side)) {
    if (!voids(*warning)) continue;
    if (!code) code = warning->code;
    if (advice.empty()) advice = effect_of(*warning).advice;
    parts.push_back(warning->message);
  }
  if (!advice.empty()) parts.emplace_back(advice);
  return code ? std::optional(Cause{join(parts, "; "), code}) : std::nullopt;
}

bool are_alike(const Warning& a, const Warning& b) {
  const auto count = [](const Warning& one) { return one.figures.contains("count") ? one.figures.at("count") : 0; };
  return a.code == b.code && count(a) == count(b);
}

template <class Compared, class Verdict>
void void_if(const std::optional<Cause>& doubt, Compared& compared, Verdict inconclusive) {
  if (!doubt) return;
  compared.verdict = inconclusive;
  compared.cannot_tell = doubt->text;
}

}  // namespace

Warning::Warning(Doubt kind, std::string text, std::map<std::string, double> numbers)
    : code(name_of(kind)), message(std::move(text)), figures(std::move(numbers)) {}

bool Warning::is(Doubt kind) const { return code == name_of(kind); }

bool has_doubt(std::span<const Warning> warnings, Doubt kind) {
  return std::ranges::any_of(warnings, [&](const Warning& warning) { return warning.is(kind); });
}

std::optional<Cause> doubt_on_figure(const Figure& figure, Measured ours) {
  return cause_among(ours, [&](const Warning& warning) { return (voids_of(warning, figure) & kBound) != 0; });
}

std::optional<Cause> doubt_on_comparison(const Figure& figure, Measured ours, Measured baseline, Stake stake) {
  const auto doubt_of = [&](Measured side, Measured other) {
    return cause_among(side, [&](const Warning& warning) {
      const Voids voids = voids_of(warning, figure);
      if (voids == 0) return false;
      const bool shared =
          std::ranges::any_of(warnings_of(other), [&](const Warning* theirs) { return are_alike(warning, *theirs); });
      return (voids & (!shared ? kOneSided : stake == Stake::limit ? kSharedLimit : kSharedVerdict)) != 0;
    });
  };
  if (auto own = doubt_of(ours, baseline)) return own;
  auto theirs = doubt_of(baseline, ours);
  if (theirs) theirs->text.insert(0, "in the baseline, ");
  return theirs;
}

void void_verdicts(Document& document) {
  for (Result& result : document.results) {
    const auto doubt = [&](std::string_view key, std::int64_t baseline) {
      return doubt_on_comparison(figure_named(key), {&document, &result}, {&document, &document.results.at(baseline)},
                                 Stake::verdict);
    };
    if (auto& speed = result.comparison) {
      const auto on_time = doubt("latency", speed->baseline);
      void_if(on_time, *speed, Verdict::inconclusive);
      if (result.generation && result.generation->first_token_comparison)
        void_if(on_time, *result.generation->first_token_comparison, Verdict::inconclusive);
      for (PartRecord& part : result.parts ? std::span(result.parts->times) : std::span<PartRecord>()) {
        if (part.comparison) void_if(on_time, *part.comparison, Verdict::inconclusive);
      }
      if (result.energy && result.energy->verdict)
        void_if(doubt("joules_per_run", speed->baseline), *result.energy, EnergyVerdict::inconclusive);
    }
    if (result.evaluation && result.evaluation->comparison && result.evaluation->comparison->verdict) {
      AccuracyComparison& quality = *result.evaluation->comparison;
      void_if(doubt("accuracy", quality.baseline.value_or(0)), quality, AccuracyVerdict::inconclusive);
    }
  }
}

}  // namespace nndyno

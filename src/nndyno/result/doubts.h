// The table of doubts: each kind of warning, and the verdicts that it voids. docs/verdicts.md explains it.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Each name is a warning's `code`.
// clang-format off
NNDYNO_ENUM(Doubt, broken_images, broken_labels, broken_samples, busy_machine, capacity_unused, chance_level,
            changed_by_watching, chosen_output, crashed_after_others, crowded_cores, default_shape, denormals,
            empty_profile, energy_not_covered, few_requests, few_streams, fewer_inputs, foreign_tokenizer, fp16_unused,
            fp32_unused, generated_inputs, governor, guessed_column, guessed_inputs, hidden_by_delegate, hot,
            infinite_values, labels_from_one, leaks_unchecked, left_out, missing_images, missing_samples,
            missing_shards, mixed_capacity, mixed_machines, mixed_prompts, mixed_runs, mixed_settings, moved_classes,
            no_cache, no_checkpoint, no_delegate, no_golden_outputs, no_interval, no_last_reading, no_reading,
            no_temperature, no_text, noisy_runtime, non_finite_output, not_cold, not_cooled, not_interleaved,
            not_isolated, not_judged, not_only_quantized, not_reproduced, not_saved, not_settled, not_shared,
            nothing_extracted, one_class, other_files, other_signatures, overran, partial_delegation, passed_over,
            profiler_overhead, project_changed, quoted_text, random_outputs, ranked_outputs, rate_not_kept,
            ratio_of_totals, raw_pixels, renamed_layers, replaced_inputs, single_number, slowed_down, software_device,
            suite_inputs_unused, tiny_outputs, token_limit, too_many_threads, truncated_samples, unanswered_pixels,
            unchecked, unchecked_outputs, unchecked_samples, uncounted_cache, uncounted_copies, unequal_copies,
            unknown_categories, unknown_classes, unknown_key, unknown_precision, unknown_rate, unlabelled_images,
            unlabelled_samples, unlike_work, unlisted_categories, unlisted_images, unnamed_layers, unread_folders,
            unsettled, unsteady_tokens, untimed_samples, untracked, unused_instructions, unused_option, warm_start,
            wrong_output)
// clang-format on

struct Figure;

// A result, and the document whose own warnings bear on it too.
struct Measured {
  const Document* document = nullptr;
  const Result* result = nullptr;
};

// Why there is no verdict.
struct Cause {
  std::string text;
  std::optional<std::string> code;  // of the first warning behind it
};

bool has_doubt(std::span<const Warning> warnings, Doubt kind);

// Why the figure cannot be held to a bound, if it cannot.
std::optional<Cause> doubt_on_figure(const Figure& figure, Measured ours);

// What a comparison is for. One that must hold a limit is voided by more than one that is only reported.
enum class Stake { verdict, limit };

// Why the figure cannot be compared between these two, if it cannot.
std::optional<Cause> doubt_on_comparison(const Figure& figure, Measured ours, Measured baseline, Stake stake);

// Sets `cannot_tell` in each comparison that a doubt voids, and takes its verdict back.
void void_verdicts(Document& document);

}  // namespace nndyno

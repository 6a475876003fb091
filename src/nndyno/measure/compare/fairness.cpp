#include "nndyno/measure/compare/fairness.h"

#include <fmt/format.h>

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/figures.h"
#include "nndyno/result/in_force.h"

namespace nndyno::comparing {
namespace {

std::string shapes_text(const Result& result) {
  return join(mapped(*result.inputs, [](const TensorInfo& input) { return shape_text(input.shape); }));
}

// The settings by which the user chose the inputs' sizes.
Settings size_settings(const Document& document) {
  Settings chosen = document.settings;
  std::erase_if(chosen, [](const auto& setting) {
    const std::string& key = setting.first;
    return !key.starts_with("dim.") && !key.starts_with("shape.") && key != "size" && key != "max_tokens" &&
           key != "inputs_sha256" && key != "prompt";
  });
  return chosen;
}

// A model that has come to take another size does other work by its own right. One that was given another does not.
std::optional<std::string> unlike_inputs(const StoredResult& old_run, const StoredResult& new_run) {
  const Result& old = *old_run.result;
  const Result& fresh = *new_run.result;
  const bool same_flags = size_settings(*old_run.document) == size_settings(*new_run.document);
  if (old.generation && fresh.generation) {
    const std::int64_t before = old.generation->prompt_tokens;
    const std::int64_t after = fresh.generation->prompt_tokens;
    if (before == after || (same_flags && asked_of(*new_run.document).prompt_text)) return std::nullopt;
    return fmt::format("the old run had a prompt of {} tokens, and the new one of {}", before, after);
  }
  if (!old.inputs || !fresh.inputs) return std::nullopt;
  const auto sizes_vary = [](const Result& result) { return result.samples && result.samples->by_size; };
  if (!same_flags && (sizes_vary(old) || sizes_vary(fresh))) return "the runs had other samples, of unlike sizes";
  if (shapes_text(old) == shapes_text(fresh) || sizes_vary(old) || sizes_vary(fresh)) return std::nullopt;
  if (same_flags && old.model.sha256 != fresh.model.sha256 && batch_of(old) == batch_of(fresh)) return std::nullopt;
  return fmt::format("the old run had inputs of {}, and the new one of {}", shapes_text(old), shapes_text(fresh));
}

std::optional<Duration> sustained_for(const Result& result) {
  return result.sustained ? std::optional(result.sustained->duration_ns) : std::nullopt;
}

// Whether it was made to compute in float32, which its target did not ask for.
bool forced_to_float32(const Result& result) {
  return result.runtime && result.runtime->fp32 == true && std::ranges::count(split(result.target, ','), "fp32") == 0;
}

// What a runtime's default changes is none of the model's doing.
std::optional<std::string> unlike_defaults(const Result& earlier, const Result& later) {
  if (!forced_to_float32(earlier) || !later.runtime || later.runtime->fp32 != false || !earlier.in_force ||
      !later.in_force)
    return std::nullopt;
  const std::string& was = earlier.in_force->precision;
  const bool language = later.generation || (later.metrics && later.metrics->contains("perplexity"));
  const bool other_cache = language && cache_precision(earlier.in_force) != cache_precision(later.in_force);
  const bool lowered = is_lowered(later.in_force) && was != later.in_force->precision &&
                       (says(later.in_force, kQuantizedProducts) || was != float_precision(later.in_force));
  if (!lowered && !other_cache) return std::nullopt;
  return fmt::format(
      "an earlier nndyno made {} compute in {}, and it now {} by the runtime's own default; add the "
      "option fp32 to the target, or run the old model again",
      earlier.target, was,
      lowered ? "computes in " + later.in_force->precision
              : "keeps its cache in " + cache_precision(later.in_force).value_or("another type"));
}

}  // namespace

std::optional<Cause> doubt_on(const Figure& figure, const Match& match, Stake stake) {
  const auto between = [&](const StoredResult& old, const StoredResult& fresh) -> std::optional<Cause> {
    if (auto doubt = doubt_on_comparison(figure, {fresh.document, fresh.result}, {old.document, old.result}, stake))
      return doubt;
    for (const auto& [earlier, later] : {std::pair(old.result, fresh.result), std::pair(fresh.result, old.result)}) {
      if (auto why = unlike_defaults(*earlier, *later))
        return Cause{std::move(*why), std::string(name_of(Doubt::unlike_work))};
    }
    if (figure.aspect() == Aspect::time && sustained_for(*old.result) != sustained_for(*fresh.result))
      return Cause{"one run had longer to heat the device; give both the same --sustain",
                   std::string(name_of(Doubt::unlike_work))};
    const auto unlike = match.in_pairs || figure.aspect() == Aspect::quality ? std::nullopt : unlike_inputs(old, fresh);
    if (!unlike) return std::nullopt;
    return Cause{*unlike + "; run both on the same inputs", std::string(name_of(Doubt::unlike_work))};
  };
  for (const StoredResult& fresh : match.fresh) {
    if (auto doubt = between(match.old.front(), fresh)) return doubt;
  }
  for (const StoredResult& old : match.old) {
    if (auto doubt = between(old, match.fresh.front())) return doubt;
  }
  return std::nullopt;
}

}  // namespace nndyno::comparing

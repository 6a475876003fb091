#include "nndyno/measure/layers/effects.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/mixing/mix_trials.h"
#include "nndyno/engine/saved_folder.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/figures.h"

namespace nndyno::layers {
namespace {

constexpr double kFloatRounding = 1e-3;

LayerSet layers_where(const Mixer& mixer, const std::function<bool(const QuantizedLayer&)>& holds) {
  LayerSet places;
  for (std::size_t i = 0; i < mixer.layers.size(); ++i) {
    if (holds(mixer.layers[i])) places.insert(i);
  }
  return places;
}

LayerEffect effect_of(const QuantizedLayer& layer, double error, double before, const LayerDiff& diff) {
  LayerEffect effect{.node = layer.nodes.front(),
                     .type = layer.type,
                     .module_ = layer.module_,
                     .exclude = layer.exclude,
                     .weights = layer.weights,
                     .error = error,
                     .effect = before - error};
  const auto record = std::ranges::find(diff.layers, effect.node, &LayerRecord::node);
  if (record != diff.layers.end()) effect.layer = record - diff.layers.begin();
  return effect;
}

// The float model's files, such as its tokeniser, go beside it.
std::string save_mix(const Model& mix, const Model& reference, const Path& folder) {
  replace_saved_folder(folder, [&](const Path& draft) {
    copy_model(mix, draft / reference.path.filename());
    copy_companions(reference, draft);
  });
  return folder / reference.path.filename();
}

// Absent if there is none, with the reason in `obstacle`.
std::optional<LayerSet> choose_float_set(const Mixer& mixer, MixTrials& trials, const Effects& effects, double limit,
                                         std::string& obstacle) {
  const LayerSet named = named_layers(mixer);
  if (effects.error > limit && trials.of(named) > limit) {
    obstacle = effects.all_float_error > limit
                   ? "with every layer in float the error is still " + share_text(effects.all_float_error)
                   : fmt::format(
                         "{} of the {} quantised layers have no name, so the quantiser cannot exclude them; name the "
                         "float model's nodes, and quantise it again",
                         mixer.layers.size() - named.size(), mixer.layers.size());
    return std::nullopt;
  }
  auto chosen = find_float_set(float_moves(mixer), {limit, std::vector(mixer.layers.size(), 1.0)}, trials);
  obstacle = "the search met it only with no layer left quantised";
  return chosen && chosen->size() < mixer.layers.size() ? chosen : std::nullopt;
}

std::vector<MixSample> mix_samples(const WatchedModel& candidate, std::vector<Tensors> expected) {
  std::vector<MixSample> examples;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    MixSample& example = examples.emplace_back(MixSample{candidate.samples()[i].input, candidate.samples()[i].inputs});
    for (auto& [layer, tensor] : expected[i]) example.expected.push_back(std::move(tensor));
  }
  return examples;
}

void warn_of_limits(const Mixer& mixer, const Effects& effects, Result& result) {
  const auto warn = [&](Doubt kind, std::string message) { result.warnings.push_back({kind, std::move(message)}); };
  const auto unnamed = layers_where(mixer, [](const QuantizedLayer& layer) { return layer.exclude.empty(); });
  if (!unnamed.empty()) {
    warn(Doubt::unnamed_layers,
         fmt::format("{} of the {} quantised layers have no name that the quantiser could exclude", unnamed.size(),
                     mixer.layers.size()));
  }
  if (const auto renamed = layers_where(mixer, &QuantizedLayer::renamed); !renamed.empty()) {
    warn(Doubt::renamed_layers,
         fmt::format("the reference lacks the names of {} of the quantised layers, as when it was optimised first; the "
                     "names here are for the model that the quantiser read",
                     renamed.size()));
  }
  if (effects.all_float_error > kFloatRounding) {
    warn(Doubt::not_only_quantized,
         fmt::format("with every layer in float the error is still {}, so the sides differ in more than quantisation",
                     share_text(effects.all_float_error)));
  }
}

}  // namespace

void add_effects(const Mixer& mixer, const Model& reference, std::vector<Tensors> expected, WatchedModel& candidate,
                 const DiffOptions& options, Device& device) {
  Result& result = candidate.job().result;
  LayerDiff& diff = *result.diff;
  require(diff.not_compared.empty(), "no effect can be measured: " + join(diff.not_compared, "; "));
  const std::vector<MixSample> examples = mix_samples(candidate, std::move(expected));
  MixTrials trials(mixer, reference, {candidate.job().model, candidate.job().target}, examples, device);
  const LayerSet all = layers_where(mixer, [](const auto&) { return true; });
  Effects effects{.samples = std::ssize(examples), .error = trials.of({}), .all_float_error = trials.of(all)};

  const std::size_t ranked = options.rank_by_effect ? examples.size() : std::min(examples.size(), MixErrors::kFew);
  const double before = trials.of({}, ranked);
  if (ranked < examples.size()) std::tie(effects.ranked_samples, effects.ranked_error) = std::pair(ranked, before);
  const auto errors = trials.of_each(mapped(all, [](std::size_t layer) { return LayerSet{layer}; }), ranked, {});
  for (const std::size_t i : all) effects.layers.push_back(effect_of(mixer.layers[i], errors[i], before, diff));

  if (options.max_error) {
    FloatSet& set = effects.keep_float.emplace(*options.max_error);
    std::string obstacle;
    const std::optional<LayerSet> chosen = choose_float_set(mixer, trials, effects, set.max_error, obstacle);
    result.status = chosen ? Status::ok : Status::wrong_output;
    result.reason.reset();
    if (chosen) {
      set = {set.max_error, true, mixer.names_of(*chosen), trials.of(*chosen)};
      for (const std::size_t layer : *chosen) effects.layers[layer].keep_float = true;
      if (options.save) set.saved = save_mix(trials.write(*chosen), reference, *options.save);
    } else {
      result.reason = fmt::format("no set of layers meets {}: {}", share_text(set.max_error), obstacle);
    }
  }
  effects.trials = trials.count();
  std::ranges::stable_sort(effects.layers, {}, &LayerEffect::error);
  warn_of_limits(mixer, effects, result);
  diff.effects = std::move(effects);
}

}  // namespace nndyno::layers

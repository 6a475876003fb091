#include "nndyno/measure/layers/effects.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/agreement/distance.h"
#include "nndyno/core/wording.h"
#include "nndyno/measure/layers/float_search.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/figures.h"

namespace nndyno::layers {
namespace {

constexpr double kFloatRounding = 1e-3;

// Runs mixed models, each once. The error is that of `eval --task agree`.
class Trials {
 public:
  Trials(const Mixer& mixer, const WatchedModel& reference, const std::vector<Tensors>& expected,
         WatchedModel& candidate, const Observer& observer)
      : mixer_(mixer), reference_(reference), expected_(expected), candidate_(candidate), observer_(observer) {
    const auto& ours = candidate.side().layers;
    for (const auto& [layer, tensor] : expected.front())
      outputs_[layer] = std::ranges::find(ours, tensor.info.name, &Layer::tensor) - ours.begin();
  }

  double error_of(const LayerSet& in_float) {
    if (errors_.contains(in_float)) return errors_.at(in_float);
    observer_.throw_if_interrupted();
    observer_.progress(
        fmt::format("trial {}: {} of {} layers in float", errors_.size() + 1, in_float.size(), mixer_.layers.size()));
    candidate_.load_mixed(mixer_, in_float, *reference_.job().model);
    double sum = 0;
    for (std::size_t i = 0; i < expected_.size(); ++i) sum += error_on(candidate_.samples()[i], expected_[i]);
    return errors_[in_float] = sum / static_cast<double>(expected_.size());
  }

  std::int64_t count() const { return std::ssize(errors_); }

 private:
  double error_on(const SampleStep& sample, const Tensors& expected) {
    const Tensors actual = candidate_.run({sample.inputs}, sample.step);
    double worst = 0;
    for (const auto& [their_layer, our_layer] : outputs_) {
      const Tensor& theirs = expected.at(their_layer);
      const Tensor* ours = tensor_at(actual, our_layer);
      const bool alike =
          ours != nullptr && ours->info.shape == theirs.info.shape && ours->info.dtype == theirs.info.dtype;
      const double error = alike ? agreement::distance_between(*ours, theirs).relative : NAN;
      if (std::isnan(error)) {
        throw bad_input(fmt::format("no effect can be measured: on input {}, output '{}' {}", sample.input,
                                    theirs.info.name, alike ? "holds NaN or infinity" : "differs in shape or type"));
      }
      worst = std::max(worst, error);
    }
    return worst;
  }

  const Mixer& mixer_;
  const WatchedModel& reference_;
  const std::vector<Tensors>& expected_;
  WatchedModel& candidate_;
  const Observer& observer_;
  std::map<std::size_t, std::size_t> outputs_;  // from the reference's layers to the candidate's
  std::map<LayerSet, double> errors_;
};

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

// Returns why there is no such set, if there is none.
std::optional<std::string> choose_float_set(const Mixer& mixer, Trials& trials, Effects& effects, double limit) {
  FloatSet& set = effects.keep_float.emplace(limit);
  const LayerSet named = layers_where(mixer, [](const QuantizedLayer& layer) { return !layer.exclude.empty(); });
  if (effects.error > limit && trials.error_of(named) > limit) {
    if (effects.all_float_error > limit)
      return "with every layer in float the error is still " + share_text(effects.all_float_error);
    return fmt::format(
        "{} of the {} quantised layers have no name, so the quantiser cannot exclude them; name the float model's "
        "nodes, and quantise it again",
        mixer.layers.size() - named.size(), mixer.layers.size());
  }
  std::set<LayerSet> moves;
  for (const std::size_t layer : named) moves.insert({layer});
  std::ranges::copy_if(mixer.groups, std::inserter(moves, moves.end()),
                       [&](const LayerSet& group) { return std::ranges::includes(named, group); });
  const LayerSet chosen = find_float_set(moves, limit, [&](const LayerSet& any) { return trials.error_of(any); });
  if (chosen.size() == mixer.layers.size()) return "the search met it only with no layer left quantised";
  set.met = true;
  set.error = trials.error_of(chosen);
  for (const std::size_t layer : chosen) {
    effects.layers[layer].keep_float = true;
    std::ranges::copy(mixer.layers[layer].exclude, std::back_inserter(set.exclude));
  }
  return std::nullopt;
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

std::unique_ptr<Mixer> open_mixer(const Model& reference, const Model& candidate) try {
  const Format& format = format_of(candidate.summary.format);
  require(format.open_mixer != nullptr && reference.summary.format == format.id,
          "that works only on two ONNX files; plain diff still gives each layer's own error");
  require(!reference.summary.quantized, "the first model must be the float one, and it is quantised");
  require(candidate.summary.quantized, "the second model must be quantised to integers, and it is not");
  std::unique_ptr<Mixer> mixer = format.open_mixer(reference.path, candidate.path);
  require(!mixer->layers.empty(), "no quantised layer was found");
  require(mixer->layers.size() > 1 || mixer->layers.front().nodes.size() == 1,
          "they share no tensor's name between the layers; give the model that the quantiser read as the first");
  return mixer;
} catch (const Error& error) {
  throw bad_input(fmt::format("cannot return layers of {} to those of {}: {}", candidate.record.source,
                              reference.record.source, error.what()));
}

void add_effects(const Mixer& mixer, const WatchedModel& reference, const std::vector<Tensors>& expected,
                 WatchedModel& candidate, std::optional<double> max_error, const Observer& observer) {
  Result& result = candidate.job().result;
  LayerDiff& diff = *result.diff;
  require(diff.not_compared.empty(), "no effect can be measured: " + join(diff.not_compared, "; "));
  Trials trials(mixer, reference, expected, candidate, observer);
  Effects effects{.samples = std::ssize(expected),
                  .error = trials.error_of({}),
                  .all_float_error = trials.error_of(layers_where(mixer, [](const auto&) { return true; }))};
  for (std::size_t i = 0; i < mixer.layers.size(); ++i)
    effects.layers.push_back(effect_of(mixer.layers[i], trials.error_of({i}), effects.error, diff));
  if (max_error) {
    const std::optional<std::string> obstacle = choose_float_set(mixer, trials, effects, *max_error);
    result.status = obstacle ? Status::wrong_output : Status::ok;
    result.reason.reset();
    if (obstacle) result.reason = fmt::format("no set of layers meets {}: {}", share_text(*max_error), *obstacle);
  }
  effects.trials = trials.count();
  std::ranges::stable_sort(effects.layers, {}, &LayerEffect::error);
  warn_of_limits(mixer, effects, result);
  diff.effects = std::move(effects);
}

}  // namespace nndyno::layers

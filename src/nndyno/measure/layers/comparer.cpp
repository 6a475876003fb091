#include "nndyno/measure/layers/comparer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/agreement/outputs.h"
#include "nndyno/core/wording.h"
#include "nndyno/metrics/layer_error.h"
#include "nndyno/metrics/layout.h"

namespace nndyno::layers {
namespace {

constexpr double kLeap = 3;

// The formats fix the scale of these, however small their values are.
bool is_bounded(const Layer& layer) { return layer.is_any_of({"softmax", "logistic", "sigmoid", "tanh"}); }

std::optional<Tensor> carried(const Tensor& tensor, const TensorInfo& like, Channels from, Channels to) {
  std::optional<Tensor> moved = in_layout(tensor, like.shape, from, to);
  if (!moved || like.dtype == DType::other) return std::nullopt;
  return Tensor{like, stored_like(std::move(*moved), like).data};
}

const LayerError& error_of(const LayerRecord& layer) { return layer.own ? *layer.own : layer.total; }

}  // namespace

LayerComparer::LayerComparer(const Side& reference, const Side& candidate, const DiffOptions& options,
                             const Filter& wanted)
    : reference_(reference),
      candidate_(candidate),
      options_(options),
      wanted_(wanted),
      pairing_(pair_layers(reference, candidate, wanted)) {
  if (pairs().empty()) throw bad_input("the two sides have no tensor in common");
  if (options.layers && std::ranges::none_of(pairs(), [&](const Pair& pair) { return asked_for(pair); })) {
    throw bad_input("--layers matches none of the tensors that the two sides have in common");
  }
}

bool LayerComparer::asked_for(const Pair& pair) const {
  return !pair.is_output || wanted_(reference_.layers[pair.reference].tensor) ||
         wanted_(candidate_.layers[pair.candidate].tensor);
}

std::vector<std::string> LayerComparer::output_gaps() const {
  std::vector<std::string> gaps;
  const auto add = [&](const Side& side, std::size_t Pair::* place, const char* owner, const char* other) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < side.layers.size(); ++i) {
      const Layer& layer = side.layers[i];
      const auto pairs_it = [&](const Pair& pair) { return pair.is_output && pair.*place == i; };
      if (layer.output && wanted_(layer.tensor) && std::ranges::none_of(pairs(), pairs_it))
        names.push_back(fmt::format("{:.60}", layer.tensor));
    }
    if (!names.empty())
      gaps.push_back(
          fmt::format("the {} lacks {} of the {}'s outputs: {}", other, names.size(), owner, some_of(names)));
  };
  add(reference_, &Pair::reference, "reference", "candidate");
  add(candidate_, &Pair::candidate, "candidate", "reference");
  return gaps;
}

std::optional<int> LayerComparer::fraction_bits() const {
  return agreement::fraction_bits({reference_.precision, candidate_.precision});
}

bool LayerComparer::exact() const {
  return agreement::is_exact({reference_.precision, candidate_.precision},
                             reference_.quantized || candidate_.quantized);
}

std::optional<LayerTolerance> LayerComparer::given_tolerance() const {
  if (!options_.atol && !options_.rtol) return std::nullopt;
  return LayerTolerance{.atol = options_.atol.value_or(0), .rtol = options_.rtol.value_or(0)};
}

LayerTolerance LayerComparer::tolerance(const Pair& pair, DType reference, DType candidate, Reach reach) const {
  if (const auto given = given_tolerance()) return *given;
  return agreement::of_layer({.precisions = {reference_.precision, candidate_.precision},
                              .types = {reference, candidate},
                              .steps = {reference_.layers[pair.reference].step, candidate_.layers[pair.candidate].step},
                              .quantized_model = reference_.quantized || candidate_.quantized,
                              .quantized_sides = pair.quantized_sides,
                              .bounded = is_bounded(candidate_.layers[pair.principal])},
                             reach);
}

LayerRecord LayerComparer::compare(const Pair& pair, const Tensor* reference, const Tensor* candidate, Reach reach,
                                   bool draw) const {
  const Layer& principal = candidate_.layers[pair.principal];
  LayerRecord record{.node = principal.node,
                     .type = principal.type,
                     .reference = reference != nullptr ? reference->info
                                                       : TensorInfo{.name = reference_.layers[pair.reference].tensor},
                     .candidate = candidate != nullptr ? candidate->info
                                                       : TensorInfo{.name = candidate_.layers[pair.candidate].tensor}};
  record.module_ = pair.module_;
  if (reference == nullptr && candidate == nullptr) return record;  // not a tensor after all
  std::optional<Tensor> moved;
  if (reference == nullptr || candidate == nullptr) {
    record.mismatch = reference == nullptr ? "is missing from the reference" : "is missing";
  } else if (reference_.channels() != candidate_.channels() || reference->info.shape != candidate->info.shape) {
    moved = in_layout(*candidate, reference->info.shape, candidate_.channels(), reference_.channels());
    if (!moved) record.mismatch = fmt::format("is {}, not {}", type_text(candidate->info), type_text(reference->info));
  }
  if (is_complex(record.reference.dtype) != is_complex(record.candidate.dtype))
    record.mismatch = "is complex on one side only";
  if (record.mismatch) {
    record.total = {.passes = false, .unmatched = 1};
    return record;
  }
  const Tensor& aligned = moved ? *moved : *candidate;
  record.tolerance = tolerance(pair, reference->info.dtype, aligned.info.dtype, reach);
  record.total = layer_error(*reference, aligned, record.tolerance);
  if (pair.is_output && record.total.max_abs > 0) weigh_parts(pair, *reference, aligned, record);
  if (draw && record.total.max_abs > 0)
    record.picture = error_picture(*reference, aligned, record.total.max_abs, reference_.channels());
  return record;
}

void LayerComparer::compare_constants(const std::vector<Tensor>& reference, const std::vector<Tensor>& candidate,
                                      LayerDiff& diff) const {
  const auto places = agreement::match_outputs(infos_of(candidate), infos_of(reference));
  for (std::size_t i = 0; i < reference.size(); ++i) {
    const TensorInfo& info = reference[i].info;
    if (!wanted_(info.name)) continue;
    if (!places[i]) {
      diff.not_compared.push_back("the candidate lacks the reference's constant output " + info.name);
      continue;
    }
    const Tensor& ours = candidate[*places[i]];
    LayerRecord& record = diff.outputs.emplace_back(LayerRecord{info.name, "constant", info, ours.info});
    record.tolerance = given_tolerance().value_or(
        agreement::of_layer({.precisions = {reference_.precision, candidate_.precision},
                             .types = {info.dtype, ours.info.dtype},
                             .quantized_model = reference_.quantized || candidate_.quantized},
                            Reach::many_layers));
    const auto moved = in_layout(ours, info.shape, candidate_.channels(), reference_.channels());
    if (!moved || is_complex(info.dtype) != is_complex(ours.info.dtype))
      record.mismatch = fmt::format("is {}, not {}", type_text(ours.info), type_text(info));
    record.total = record.mismatch ? LayerError{.passes = false, .unmatched = 1}
                                   : layer_error(reference[i], *moved, record.tolerance);
  }
  for (const std::string& name : agreement::extra_outputs(infos_of(candidate), infos_of(reference))) {
    if (wanted_(name)) diff.not_compared.push_back("the reference lacks the candidate's constant output " + name);
  }
}

// The user's own tolerance holds for each element already. Where both sides have the same steps, a few are rounding.
void LayerComparer::weigh_parts(const Pair& pair, const Tensor& reference, const Tensor& candidate,
                                LayerRecord& record) const {
  LayerError& error = record.total;
  const bool same_steps = reference_.layers[pair.reference].step == candidate_.layers[pair.candidate].step;
  if (record.tolerance.relative == 0 || (same_steps && error.outside == 0)) return;
  const agreement::Distance part = agreement::worst_part(candidate, reference);
  if (part.relative <= error.relative) return;
  error.relative = part.relative;
  error.cosine = std::min(error.cosine.value_or(1), part.cosine);
  error.snr_db = 20 * std::log10(1 / part.relative);
  error.passes = error.passes && part.relative <= record.tolerance.relative;
}

std::optional<Tensor> LayerComparer::as_candidate(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, reference_.channels(), candidate_.channels());
}

std::optional<Tensor> LayerComparer::as_reference(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, candidate_.channels(), reference_.channels());
}

std::vector<double> LayerComparer::inherited_errors(const std::vector<LayerRecord>& layers) const {
  std::vector<double> inherited(layers.size());
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (const std::size_t read : pairs()[i].reads) {
      const bool compared = layers[read].reference.dtype != DType::other;
      inherited[i] = std::max(inherited[i], compared ? layers[read].total.severity() : inherited[read]);
    }
  }
  return inherited;
}

void LayerComparer::estimate_faults(std::vector<LayerRecord>& layers) const {
  constexpr double kLeapOfBounded = 30;  // an exponential magnifies what it inherits
  const std::vector<double> errors = inherited_errors(layers);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Pair& pair = pairs()[i];
    const double inherited = errors[i];
    const double leap = is_bounded(candidate_.layers[pair.principal]) ? kLeapOfBounded : kLeap;
    const bool noisy = pair.quantized_sides > 0 && inherited > 0 && !options_.atol && !options_.rtol;
    const LayerError& error = layers[i].total;
    layers[i].at_fault =
        !error.passes && error.severity() > std::max(leap * inherited, noisy ? agreement::quantized_layer_error() : 0);
  }
}

std::optional<Culprit> LayerComparer::find_magnifier(LayerDiff& diff) const {
  double harm = 0;
  for (const LayerRecord& output : diff.outputs) {
    if (!output.total.passes) harm = std::max(harm, output.total.severity());
  }
  if (harm == 0) return std::nullopt;
  const std::vector<double> inherited = inherited_errors(diff.layers);
  for (std::size_t i = 0; i < diff.layers.size(); ++i) {
    LayerRecord& layer = diff.layers[i];
    const double error = layer.total.severity();
    if (layer.total.passes || error <= kLeap * inherited[i] || error < std::min(harm, 1.0) / 2) continue;
    layer.at_fault = true;
    std::optional<Culprit> culprit = rank_layers(diff, Evidence::estimated);
    if (!layer.mismatch) culprit->error = layer.total;
    for (const std::size_t read : pairs()[i].reads) {
      if (diff.layers[read].total.severity() > 0) culprit->together_with.push_back(diff.layers[read].node);
    }
    return culprit;
  }
  return std::nullopt;
}

bool changed_by_watching(const Tensors& unwatched, const Tensors& watched, const Side& side) {
  const LayerTolerance tolerance = agreement::when_watched(side.precision, side.quantized);
  return std::ranges::any_of(unwatched, [&](const auto& entry) {
    const Tensor& before = entry.second;
    const Tensor* after = tensor_at(watched, entry.first);
    return after != nullptr &&
           (after->info.shape != before.info.shape || !layer_error(before, *after, tolerance).passes);
  });
}

bool all_pass(const std::vector<LayerRecord>& records) {
  return std::ranges::all_of(records, [](const LayerRecord& record) { return record.total.passes; });
}

std::tuple<bool, double, double> badness(const LayerDiff& diff) {
  double worst = 0;
  for (const LayerRecord& layer : diff.layers) worst = std::max(worst, layer.total.passes ? 0 : layer.total.severity());
  double in_outputs = 0;
  for (const LayerRecord& output : diff.outputs) in_outputs = std::max(in_outputs, output.total.severity());
  return {!all_pass(diff.outputs), worst, in_outputs};
}

std::optional<Culprit> rank_layers(LayerDiff& diff, Evidence evidence) {
  diff.ranking.resize(diff.layers.size());
  std::iota(diff.ranking.begin(), diff.ranking.end(), 0);
  std::ranges::stable_sort(diff.ranking, std::greater(), [&](std::int64_t i) {
    const LayerRecord& layer = diff.layers[i];
    const bool by_order = layer.at_fault && evidence != Evidence::isolated;  // a later leap may be an echo of the first
    return std::pair(layer.at_fault, by_order ? 0 : error_of(layer).severity());
  });
  const LayerRecord& worst = diff.layers[diff.ranking.front()];
  if (!worst.at_fault) return std::nullopt;
  Culprit culprit{worst.node, worst.reference.name, worst.type, evidence};
  if (!worst.mismatch) culprit.error = error_of(worst);
  return culprit;
}

void conclude(Result& result, LayerDiff diff, std::optional<Culprit> culprit, const LayerComparer& comparer) {
  std::ranges::copy(comparer.pairing().only_in_reference, std::back_inserter(diff.only_in_reference));
  std::ranges::copy(comparer.pairing().only_in_candidate, std::back_inserter(diff.only_in_candidate));
  std::ranges::move(comparer.output_gaps(), std::back_inserter(diff.not_compared));
  if (culprit || !all_pass(diff.outputs)) {
    result.end_as(Status::wrong_output,
                  culprit ? "the culprit is " + culprit->node : "the outputs differ, and no one layer is at fault");
  }
  result.culprit = std::move(culprit);
  result.diff = std::move(diff);
  fail_if_incomplete(result);
}

void fail_if_incomplete(Result& result) {
  if (result.status == Status::ok && !result.diff->not_compared.empty())
    result.end_as(Status::failed, "not all was compared: " + join(result.diff->not_compared, "; "));
}

}  // namespace nndyno::layers

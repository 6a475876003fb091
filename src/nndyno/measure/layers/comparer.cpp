#include "nndyno/measure/layers/comparer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/metrics/layout.h"

namespace nndyno::layers {
namespace {

// The formats fix the scale of these, however small their values are.
bool is_bounded(const Layer& layer) { return layer.is_any_of({"softmax", "logistic", "sigmoid", "tanh"}); }

std::optional<Tensor> carried(const Tensor& tensor, const TensorInfo& like, Channels from, Channels to) {
  const std::optional<Tensor> moved = in_layout(tensor, like.shape, from, to);
  if (!moved || like.dtype == DType::other) return std::nullopt;
  return Tensor{like, stored_like(*moved, like).data};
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

std::vector<std::string> LayerComparer::unmatched_outputs() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < reference_.layers.size(); ++i) {
    const Layer& layer = reference_.layers[i];
    if (layer.output && wanted_(layer.tensor) && std::ranges::count(pairs(), i, &Pair::reference) == 0) {
      names.push_back(fmt::format("{:.60}", layer.tensor));
    }
  }
  return names;
}

bool LayerComparer::exact() const {
  return agreement::is_exact({reference_.precision, candidate_.precision},
                             reference_.quantized || candidate_.quantized);
}

LayerTolerance LayerComparer::tolerance(const Pair& pair, DType reference, DType candidate, Reach reach) const {
  if (options_.atol || options_.rtol) return {.atol = options_.atol.value_or(0), .rtol = options_.rtol.value_or(0)};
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
  if (draw && record.total.max_abs > 0)
    record.picture = error_picture(*reference, aligned, record.total.max_abs, reference_.channels());
  return record;
}

std::optional<Tensor> LayerComparer::as_candidate(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, reference_.channels(), candidate_.channels());
}

std::optional<Tensor> LayerComparer::as_reference(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, candidate_.channels(), reference_.channels());
}

void LayerComparer::estimate_faults(std::vector<LayerRecord>& layers) const {
  constexpr double kLeap = 3;
  constexpr double kLeapOfBounded = 30;  // an exponential magnifies what it inherits
  std::vector<double> handed_on;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Pair& pair = pairs()[i];
    double inherited = 0;
    for (const std::size_t read : pair.reads) inherited = std::max(inherited, handed_on[read]);
    handed_on.push_back(layers[i].reference.dtype == DType::other ? inherited : layers[i].total.severity());
    const double leap = is_bounded(candidate_.layers[pair.principal]) ? kLeapOfBounded : kLeap;
    const bool noisy = pair.quantized_sides > 0 && inherited > 0 && !options_.atol && !options_.rtol;
    const LayerError& error = layers[i].total;
    layers[i].at_fault =
        !error.passes && error.severity() > std::max(leap * inherited, noisy ? agreement::quantized_layer_error() : 0);
  }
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
  if (const auto lacked = comparer.unmatched_outputs(); !lacked.empty()) {
    diff.not_compared.push_back(
        fmt::format("the candidate lacks {} of the reference's outputs: {}", lacked.size(), some_of(lacked)));
  }
  if (culprit || !all_pass(diff.outputs)) {
    result.status = Status::wrong_output;
    result.reason =
        culprit ? fmt::format("the culprit is {}", culprit->node) : "the outputs differ, and no one layer is at fault";
  } else if (!diff.not_compared.empty()) {
    result.status = Status::failed;
    result.reason = "not all was compared: " + join(diff.not_compared, "; ");
  }
  result.culprit = std::move(culprit);
  result.diff = std::move(diff);
}

}  // namespace nndyno::layers

#include "nndyno/measure/layers/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/metrics/layout.h"

namespace nndyno::layers {
namespace {

// The relative error that rounding may cause. docs/layers.md has the table.
struct Allowance {
  double one_layer;
  double many_layers;
};
constexpr Allowance kFloat32{1e-4, 1e-3};
constexpr Allowance kFloat16{0.02, 0.05};
constexpr Allowance kBFloat16{0.03, 0.1};
constexpr Allowance kQuantized{0.15, 0.25};
constexpr double kBothQuantized =
    0.05;  // the same integer weights, with activations that each kernel rounds its own way
constexpr double kSteps = 2.001;
constexpr double kNoise = 1e-7;  // so that a tensor of zeros has some tolerance

Allowance allowance_of(std::initializer_list<std::string_view> precisions) {
  if (std::ranges::count(precisions, "bfloat16") > 0) return kBFloat16;
  return std::ranges::count(precisions, "float16") > 0 ? kFloat16 : kFloat32;
}

// The formats fix the scale of these, however small their values are.
bool is_bounded(const Layer& layer) { return layer.is_any_of({"softmax", "logistic", "sigmoid", "tanh"}); }

std::optional<Tensor> carried(const Tensor& tensor, const TensorInfo& like, Channels from, Channels to) {
  const std::optional<Tensor> moved = in_layout(tensor, like.shape, from, to);
  if (!moved || like.dtype == DType::other) return std::nullopt;
  return Tensor{like, stored_like(*moved, like).data};
}

const LayerError& error_of(const LayerRecord& layer) { return layer.own ? *layer.own : layer.total; }

}  // namespace

Judge::Judge(const Side& reference, const Side& candidate, const DiffOptions& options, const Filter& wanted)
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

bool Judge::asked_for(const Pair& pair) const {
  return !pair.is_output || wanted_(reference_.layers[pair.reference].tensor) ||
         wanted_(candidate_.layers[pair.candidate].tensor);
}

std::vector<std::string> Judge::unmatched_outputs() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < reference_.layers.size(); ++i) {
    const Layer& layer = reference_.layers[i];
    if (layer.output && wanted_(layer.tensor) && std::ranges::count(pairs(), i, &Pair::reference) == 0) {
      names.push_back(fmt::format("{:.60}", layer.tensor));
    }
  }
  return names;
}

bool Judge::exact() const {
  return !reference_.quantized && !candidate_.quantized &&
         allowance_of({reference_.precision, candidate_.precision}).one_layer == kFloat32.one_layer;
}

LayerTolerance Judge::tolerance(const Pair& pair, DType reference, DType candidate, Reach reach) const {
  if (options_.atol || options_.rtol) return {.atol = options_.atol.value_or(0), .rtol = options_.rtol.value_or(0)};
  const Layer& theirs = reference_.layers[pair.reference];
  const Layer& ours = candidate_.layers[pair.candidate];
  const double step = std::max(theirs.step.value_or(0), ours.step.value_or(0));
  const bool labels = step == 0 && !is_float(reference) && !is_complex(reference);
  const Allowance floats =
      allowance_of({reference_.precision, candidate_.precision, name_of(reference), name_of(candidate)});

  if (reach == Reach::many_layers) {
    const double most = reference_.quantized || candidate_.quantized ? kQuantized.many_layers : floats.many_layers;
    if (labels) return {.share = most};  // indices have no distance
    return {.atol = std::max(kSteps * step, kNoise), .relative = most};
  }
  if (labels) return {.atol = pair.quantized_sides > 0 ? 1.0 : 0.0, .share = exact() ? 0 : floats.one_layer};
  if (pair.quantized_sides == 0) return {.atol = kNoise, .relative = floats.one_layer};
  if (pair.quantized_sides == 2 && theirs.step == ours.step) {
    return {.atol = std::max(kSteps * step, kNoise), .relative = step > 0 ? floats.one_layer : kBothQuantized};
  }
  return {.atol = is_bounded(candidate_.layers[pair.principal]) ? kSteps * step : kNoise,
          .relative = kQuantized.one_layer};
}

LayerRecord Judge::compare(const Pair& pair, const Tensor* reference, const Tensor* candidate, Reach reach,
                           bool draw) const {
  const Layer& principal = candidate_.layers[pair.principal];
  LayerRecord record{.node = principal.node,
                     .type = principal.type,
                     .reference = reference != nullptr ? reference->info
                                                       : TensorInfo{.name = reference_.layers[pair.reference].tensor},
                     .candidate = candidate != nullptr ? candidate->info
                                                       : TensorInfo{.name = candidate_.layers[pair.candidate].tensor}};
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

std::optional<Tensor> Judge::as_candidate(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, reference_.channels(), candidate_.channels());
}

std::optional<Tensor> Judge::as_reference(const Tensor& tensor, const TensorInfo& like) const {
  return carried(tensor, like, candidate_.channels(), reference_.channels());
}

void Judge::estimate_faults(std::vector<LayerRecord>& layers) const {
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
        !error.passes && error.severity() > std::max(leap * inherited, noisy ? kQuantized.one_layer : 0);
  }
}

bool changed_by_watching(const Tensors& unwatched, const Tensors& watched, const Side& side) {
  const double most = side.quantized ? kBothQuantized : allowance_of({side.precision}).many_layers;
  return std::ranges::any_of(unwatched, [&](const auto& entry) {
    const Tensor& before = entry.second;
    const Tensor* after = tensor_at(watched, entry.first);
    return after != nullptr && (after->info.shape != before.info.shape ||
                                !layer_error(before, *after, {.atol = kNoise, .relative = most}).passes);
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

void conclude(Result& result, LayerDiff diff, std::optional<Culprit> culprit, const Judge& judge) {
  std::ranges::copy(judge.pairing().only_in_reference, std::back_inserter(diff.only_in_reference));
  std::ranges::copy(judge.pairing().only_in_candidate, std::back_inserter(diff.only_in_candidate));
  if (const auto lacked = judge.unmatched_outputs(); !lacked.empty()) {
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

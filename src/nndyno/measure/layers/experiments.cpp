#include "nndyno/measure/layers/experiments.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>

#include "nndyno/formats/format.h"
#include "nndyno/metrics/layout.h"
#include "nndyno/os/parallel.h"
#include "nndyno/samples/npy.h"
#include "nndyno/store/folder.h"

namespace nndyno::layers {
namespace {

// Shapes and indices that agree are left to be computed: a runtime may need to know them when it compiles.
bool needs_feeding(const LayerRecord& layer) {
  const TensorInfo& info = layer.reference;
  if (layer.mismatch || info.dtype == DType::other) return false;
  return is_float(info.dtype) || info.quantization || layer.total.severity() > 0;
}

// Rounds float32 values to so many bits of fraction. A few numbers are left alone, as they may be sizes.
void shorten(Tensor& tensor, int bits) {
  if (tensor.info.dtype != DType::float32 || (tensor.info.shape.size() < 2 && number_count(tensor.info) <= 8)) return;
  const std::uint32_t unit = 1U << (23 - bits);
  for (std::size_t at = 0; at < tensor.data.size(); at += sizeof(float)) {
    std::uint32_t stored = 0;
    std::memcpy(&stored, &tensor.data[at], sizeof stored);
    const std::uint32_t rounded = (stored + unit / 2) & ~(unit - 1);
    if (std::isfinite(std::bit_cast<float>(stored)) && std::isfinite(std::bit_cast<float>(rounded)))
      std::memcpy(&tensor.data[at], &rounded, sizeof rounded);
  }
}

}  // namespace

Path data_folder_of(const Path& extracted) { return extracted.parent_path() / (extracted.stem().string() + "_data"); }

// Where the candidate stores a value more coarsely, the reference reads the rounded value too. Otherwise a layer would
// be blamed for the rounding or clipping of the one before it.
Experiments::Experiments(WatchedModel& reference, WatchedModel& candidate, const LayerComparer& comparer,
                         const std::vector<LayerRecord>& layers, std::vector<Feed> steps,
                         const std::vector<std::vector<Tensor>>& candidate_inputs)
    : models_{&reference, &candidate}, comparer_(comparer), feeds_{std::move(steps)} {
  std::ranges::transform(layers, std::back_inserter(fed_), needs_feeding);
  const auto round_like = [&](Tensor& theirs, const Tensor& ours) {
    if (same_storage(theirs.info, ours.info)) return;
    theirs = comparer_.as_reference(ours, theirs.info).value_or(theirs);
    rounded_ = true;
  };
  for (Feed& theirs : feeds_[kReference]) {
    Feed& ours = feeds_[kCandidate].emplace_back(candidate_inputs[feeds_[kCandidate].size()]);
    for (std::size_t i = 0; i < theirs.inputs.size(); ++i) {
      const auto at = counterpart(theirs.inputs[i].info, i, theirs.inputs.size(), infos_of(ours.inputs));
      if (at) round_like(theirs.inputs[i], ours.inputs[*at]);
    }
    for (std::size_t pair = 0; pair < layers.size(); ++pair) {
      const auto found = theirs.layers.find(layer_of(kReference, pair));
      auto carried =
          found != theirs.layers.end() ? comparer_.as_candidate(found->second, layers[pair].candidate) : std::nullopt;
      fed_[pair] = fed_[pair] && carried;
      if (!carried) continue;
      round_like(found->second, *carried);
      ours.layers[layer_of(kCandidate, pair)] = std::move(*carried);
    }
  }
  // The same goes for a runtime that rounds what it reads: a difference of near values would magnify that.
  const std::optional<int> bits = comparer.fraction_bits();
  if (!bits) return;
  rounded_ = true;
  for (Feed& feed : feeds_ | std::views::join) {
    for (Tensor& input : feed.inputs) shorten(input, *bits);
    for (auto& [layer, tensor] : feed.layers) shorten(tensor, *bits);
  }
}

std::size_t Experiments::layer_of(Which side, std::size_t pair) const {
  return side == kReference ? comparer_.pairs()[pair].reference : comparer_.pairs()[pair].candidate;
}

Part Experiments::part_of(Which side, const std::vector<std::size_t>& outputs, std::size_t fed_before) const {
  Part part;
  for (const std::size_t pair : outputs) part.outputs.push_back(layer_of(side, pair));
  for (std::size_t pair = 0; pair < fed_before; ++pair) {
    if (fed_[pair]) part.fed.push_back(layer_of(side, pair));
  }
  return part;
}

Tensors Experiments::run(Which side, const Part& part) {
  models_[side]->load(part, feeds_[side].front());
  Tensors last;
  for (std::int64_t step = 0; const Feed& feed : feeds_[side]) last = models_[side]->run(feed, step++);
  return last;
}

LayerRecord Experiments::compare(std::size_t pair, const Tensors& reference, const Tensors& candidate,
                                 Reach reach) const {
  return comparer_.compare(comparer_.pairs()[pair], tensor_at(reference, layer_of(kReference, pair)),
                           tensor_at(candidate, layer_of(kCandidate, pair)), reach);
}

void Experiments::isolate(std::vector<LayerRecord>& layers) {
  std::vector<std::size_t> all(layers.size());
  std::iota(all.begin(), all.end(), 0);
  const auto run_apart = [&](Which side) {
    Part part = part_of(side, all, all.size());
    part.whole = true;
    return run(side, part);
  };
  const Tensors rerun = rounded_ ? run_apart(kReference) : Tensors();
  const Tensors alone = run_apart(kCandidate);
  parallel_for(all.size(), [&](std::size_t pair) {
    const LayerRecord own = compare(pair, rounded_ ? rerun : feeds_[kReference].back().layers, alone, Reach::one_layer);
    const auto misshapen = [&](std::size_t read) { return layers[read].mismatch.has_value(); };
    layers[pair].own = own.total;
    layers[pair].at_fault = !own.total.passes && std::ranges::none_of(comparer_.pairs()[pair].reads, misshapen);
  });
}

// The pairs up to `last` that the rest of the model reads.
std::vector<std::size_t> Experiments::needed_after(std::size_t last) const {
  std::set<std::size_t> needed{last};
  for (std::size_t i = 0; i < comparer_.pairs().size(); ++i) {
    const Pair& pair = comparer_.pairs()[i];
    if (i <= last && pair.is_output) needed.insert(i);
    if (i > last) needed.insert(pair.reads.begin(), std::ranges::upper_bound(pair.reads, last));
  }
  return {needed.begin(), needed.end()};
}

std::optional<Finding> Experiments::first_wrong(std::size_t first, const std::vector<std::size_t>& outputs) {
  const Tensors theirs = run(kReference, part_of(kReference, outputs, first));
  const Tensors ours = run(kCandidate, part_of(kCandidate, outputs, first));
  for (const std::size_t pair : outputs) {
    LayerRecord record = compare(pair, theirs, ours, Reach::many_layers);
    if (!record.total.passes) return Finding{{first, pair}, {}, std::move(record)};
  }
  return std::nullopt;
}

// A cut through a fusion undoes it. So the fault shows once the end has passed the fusion, and until the start enters
// it.
std::optional<Finding> Experiments::bisect() {
  std::size_t high = comparer_.pairs().size() - 1;
  std::optional<Finding> found = first_wrong(0, needed_after(high));
  if (!found) return std::nullopt;
  for (std::size_t low = 0; low < high;) {
    const std::size_t middle = std::midpoint(low, high);
    if (auto shorter = first_wrong(0, needed_after(middle))) {
      found = std::move(shorter);
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  const std::size_t last = found->span.last;
  for (std::size_t latest = last; found->span.first < latest;) {
    const std::size_t middle = std::midpoint(latest, found->span.first);  // rounds up
    if (auto shorter = first_wrong(middle, {last})) {
      found = std::move(shorter);
    } else {
      latest = middle - 1;
    }
  }
  std::set<std::size_t> members{last};
  for (std::size_t pair = last + 1; pair-- > found->span.first;) {
    if (members.contains(pair))
      members.insert(comparer_.pairs()[pair].reads.begin(), comparer_.pairs()[pair].reads.end());
  }
  found->members = {members.lower_bound(found->span.first), members.end()};
  return found;
}

Extract Experiments::extract(Span span, const Path& file) {
  const Path folder = data_folder_of(file);
  std::array parts{part_of(kReference, {span.last}, span.first), part_of(kCandidate, {span.last}, span.first)};
  for (const Which side : {kReference, kCandidate}) {
    parts[side].standalone = format_of(models_[side]->side().format).standalone_cuts;
    feeds_[side].erase(feeds_[side].begin(), feeds_[side].end() - 1);  // the files hold one run
  }
  const Tensors theirs = run(kReference, parts[kReference]);
  const Tensors ours = run(kCandidate, parts[kCandidate]);
  const Reach reach = span.first == span.last ? Reach::one_layer : Reach::many_layers;

  claim_folder(folder);
  const auto [inputs, operators] = models_[kCandidate]->save(parts[kCandidate], feeds_[kCandidate].back(), file);
  Extract extract{.model = file,
                  .expected = folder / "expected.npy",
                  .operators = static_cast<std::int64_t>(operators),
                  .reproduces = !compare(span.last, theirs, ours, reach).total.passes};
  for (const Tensor& input : inputs) {
    write_npy(extract.inputs.emplace_back(folder / fmt::format("input_{}.npy", extract.inputs.size())), input);
  }
  const Tensor& expected = theirs.at(layer_of(kReference, span.last));
  const Tensor& actual = ours.at(layer_of(kCandidate, span.last));
  write_npy(extract.expected, comparer_.as_candidate(expected, actual.info).value_or(expected));
  write_npy(folder / "actual.npy", actual);
  const Side& reference = models_[kReference]->side();
  if (reference.sha256 != models_[kCandidate]->side().sha256 && parts[kReference].standalone) {
    extract.reference_model = folder / fmt::format("reference.{}", name_of(reference.format));
    models_[kReference]->save(parts[kReference], feeds_[kReference].back(), *extract.reference_model);
  }
  return extract;
}

}  // namespace nndyno::layers

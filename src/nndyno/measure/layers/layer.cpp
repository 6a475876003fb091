#include "nndyno/measure/layers/layer.h"

#include <algorithm>
#include <map>
#include <set>

#include "nndyno/agreement/outputs.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/formats/format.h"

namespace nndyno::layers {
namespace {

using Index = std::size_t;

constexpr const char* kSuffix = "_quantized";  // what ONNX Runtime's quantiser adds to a name

std::optional<double> step_of(const TensorInfo& info) {
  if (!info.quantization || info.quantization->scales.empty()) return std::nullopt;
  return std::ranges::max(info.quantization->scales);
}

class Names {
 public:
  explicit Names(const std::vector<Layer>& layers) : layers_(layers), readers_(layers.size()) {
    for (Index i = 0; i < layers.size(); ++i) {
      indices_[layers[i].tensor] = i;
      for (const std::int64_t read : layers[i].reads) readers_[read].push_back(i);
    }
  }

  std::optional<Index> find(const std::string& name) const { return value_at(indices_, name); }

  // ONNX quantisers leave a tensor's name on the float that goes into QuantizeLinear, and may leave a ReLU to that
  // operator's clipping. What the other model's tensor corresponds to is then the quantised one.
  Index settled(Index index, const Names& other) const {
    if (readers_[index].size() != 1 || layers_[index].output) return index;
    const Layer& reader = layers_[readers_[index].front()];
    return reader.type == "QuantizeLinear" && !other.find(reader.tensor) ? readers_[index].front() : index;
  }

  // In the QOperator form, the tensor before a ReLU or a Clip keeps its name, though its clipping has done their work.
  Index clipped(Index index, const Names& other) const {
    if (readers_[index].size() != 1 || layers_[index].output) return index;
    const Layer& reader = layers_[readers_[index].front()];
    if ((reader.type != "Relu" && reader.type != "Clip") || other.find(reader.tensor + kSuffix)) return index;
    const auto namesake = other.find(reader.tensor);
    return namesake && other.layers_[*namesake].type == reader.type ? index : readers_[index].front();
  }

 private:
  const std::vector<Layer>& layers_;
  std::map<std::string, Index> indices_;
  std::vector<std::vector<Index>> readers_;
};

// A model's outputs in its own order, under the names by which it is called.
struct Outputs {
  std::vector<Index> layers;
  std::vector<TensorInfo> infos;

  explicit Outputs(const std::vector<Layer>& all) {
    for (Index i = 0; i < all.size(); ++i) {
      if (all[i].output) layers.push_back(i);
    }
    std::ranges::sort(layers, {}, [&](Index i) { return all[i].output; });
    for (const Index i : layers) {
      infos.push_back({.name = all[i].alias.value_or(all[i].tensor),
                       .alias = all[i].tensor,
                       .shape = all[i].shape.value_or(Shape())});
    }
  }
};

// From the candidate's layers to the reference's.
std::map<Index, Index> match(const Side& reference, const Side& candidate, const Filter& wanted) {
  const Names theirs(reference.layers);
  const Names ours(candidate.layers);
  std::map<Index, Index> matches;
  std::set<Index> taken;
  const auto add = [&](Index candidate_index, Index reference_index) {
    if (!matches.contains(candidate_index) && taken.insert(reference_index).second)
      matches[candidate_index] = reference_index;
  };
  const Outputs their_outputs(reference.layers);
  const Outputs our_outputs(candidate.layers);
  for (Index i = 0; const auto place : agreement::match_outputs(our_outputs.infos, their_outputs.infos)) {
    if (place) add(our_outputs.layers[*place], their_outputs.layers[i]);
    ++i;
  }
  for (Index i = 0; i < reference.layers.size(); ++i) {
    const Layer& layer = reference.layers[i];
    const auto namesake = ours.find(layer.tensor);
    if (namesake && wanted(layer.tensor)) add(ours.settled(*namesake, theirs), theirs.settled(i, ours));
  }
  for (Index i = 0; i < reference.layers.size(); ++i) {
    const std::string& name = reference.layers[i].tensor;
    if (!reference.layers[i].output && wanted(name) && !ours.find(name)) {
      const std::string other = name.ends_with(kSuffix) ? name.substr(0, name.rfind(kSuffix)) : name + kSuffix;
      if (const auto namesake = ours.find(other); namesake && !theirs.find(other))
        add(ours.clipped(*namesake, theirs), theirs.clipped(i, ours));
    }
  }
  return matches;
}

// A paired layer, the unpaired ones that lead to it, and the pairs that those read.
struct LayerGroup {
  std::set<Index> layers;
  std::set<Index> pairs;
  bool quantized = false;

  LayerGroup(const std::vector<Layer>& all, Index last, const std::map<Index, Index>& pair_of) : layers{last} {
    for (std::vector<Index> pending{last}; !pending.empty();) {
      const Layer& layer = all[pending.back()];
      pending.pop_back();
      quantized = quantized || layer.quantized;
      for (const std::int64_t read : layer.reads) {
        if (pair_of.contains(read)) {
          pairs.insert(pair_of.at(read));
        } else if (layers.insert(read).second) {
          pending.push_back(read);
        }
      }
    }
  }
};

Index principal_of(const std::set<Index>& stretch, const std::vector<Layer>& layers) {
  const auto weight = [&](Index i) {
    const int rank = layers[i].is_any_of({"quantize", "convert"})               ? 0
                     : layers[i].is_any_of({"conv", "matmul", "gemm", "fully"}) ? 2
                                                                                : 1;
    return std::pair(rank, i);
  };
  return std::ranges::max(stretch, {}, weight);
}

std::vector<std::string> unpaired(const std::vector<Layer>& layers, const std::map<Index, Index>& pair_of,
                                  const Names& other, const Filter& wanted) {
  std::vector<std::string> names;
  for (Index i = 0; i < layers.size(); ++i) {
    const std::string& name = layers[i].tensor;
    if (!pair_of.contains(i) && !other.find(name) && wanted(name)) names.push_back(name);
  }
  return names;
}

}  // namespace

bool Layer::is_any_of(std::initializer_list<const char*> words) const {
  const std::string lower = lowercase(type);
  return std::ranges::any_of(words, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

const Tensor* tensor_at(const Tensors& tensors, std::size_t layer) {
  const auto found = tensors.find(layer);
  return found != tensors.end() ? &found->second : nullptr;
}

std::vector<Layer> layers_of(const Graph& graph) {
  std::vector<bool> from_quantized_weights(graph.values.size());
  std::vector<bool> quantized;
  for (const Node& node : graph.nodes) {
    quantized.push_back(node.quantized || std::ranges::any_of(node.inputs, [&](ValueId id) -> bool {
                          return from_quantized_weights[id];
                        }));
    for (const ValueId id : node.outputs) from_quantized_weights[id] = graph.values[id].constant && quantized.back();
  }

  std::vector<Layer> layers;
  std::map<ValueId, std::int64_t> indices;
  for (const ValueId id : graph.activations()) {
    const Value& value = graph.values[id];
    const Node& node = graph.nodes[*value.producer];
    Layer layer{
        .tensor = value.info.name, .node = node.name, .type = node.type, .quantized = quantized[*value.producer]};
    layer.module_ = node.module_;
    for (const ValueId input : node.inputs) {
      if (indices.contains(input)) layer.reads.push_back(indices[input]);
    }
    if (const auto output = std::ranges::find(graph.outputs, id); output != graph.outputs.end()) {
      layer.output = output - graph.outputs.begin();
      layer.shape = value.info.shape;
      if (!value.info.alias.empty()) layer.alias = value.info.alias;
    }
    const bool dequantizes = layer.is_any_of({"dequantize"}) && !node.inputs.empty();
    layer.step = step_of(dequantizes ? graph.values[node.inputs.front()].info : value.info);
    indices[id] = std::ssize(layers);
    layers.push_back(std::move(layer));
  }
  return layers;
}

Pairing pair_layers(const Side& reference, const Side& candidate, const Filter& wanted) {
  // A .pte only numbers its tensors, and the numbers mean nothing in another.
  const bool named =
      (!format_of(reference.format).runtime_shows_layers && !format_of(candidate.format).runtime_shows_layers) ||
      reference.sha256 == candidate.sha256;
  Pairing pairing;
  std::map<Index, Index> reference_pairs;
  std::map<Index, Index> candidate_pairs;
  for (const auto& [ours, theirs] :
       match(reference, candidate, [&](const std::string& name) { return named && wanted(name); })) {
    reference_pairs[theirs] = candidate_pairs[ours] = pairing.pairs.size();
    pairing.pairs.push_back({.reference = theirs, .candidate = ours});
  }
  for (Pair& pair : pairing.pairs) {
    const LayerGroup theirs(reference.layers, pair.reference, reference_pairs);
    const LayerGroup ours(candidate.layers, pair.candidate, candidate_pairs);
    pair.principal = principal_of(ours.layers, candidate.layers);
    pair.module_ = reference.layers[principal_of(theirs.layers, reference.layers)].module_;
    if (!pair.module_) pair.module_ = candidate.layers[pair.principal].module_;
    pair.reads = {ours.pairs.begin(), ours.pairs.end()};
    pair.quantized_sides = (theirs.quantized ? 1 : 0) + (ours.quantized ? 1 : 0);
    pair.is_output = reference.layers[pair.reference].output && candidate.layers[pair.candidate].output;
  }
  pairing.only_in_reference = unpaired(reference.layers, reference_pairs, Names(candidate.layers), wanted);
  pairing.only_in_candidate = unpaired(candidate.layers, candidate_pairs, Names(reference.layers), wanted);
  return pairing;
}

}  // namespace nndyno::layers

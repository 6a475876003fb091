#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "nndyno/engine/filter.h"
#include "nndyno/formats/format.h"
#include "nndyno/formats/graph.h"
#include "nndyno/metrics/layout.h"

namespace nndyno::layers {

// A tensor that a model computes, and the operator that computes it.
struct Layer {
  std::string tensor;
  std::string node;
  std::string type;
  std::vector<std::int64_t> reads;     // the earlier layers that the operator reads
  bool quantized = false;              // the operator or its weights are
  std::optional<std::int64_t> output;  // its place among the model's outputs
  std::optional<double> step;          // between the values that it can take, if it is or just was quantised
  std::optional<std::string> module_;  // as in Node
  std::optional<std::string> alias;    // of an output: what the signature calls it
  std::optional<Shape> shape;          // of an output
  NNDYNO_FIELDS(tensor, node, type, reads, quantized, output, step, module_, alias, shape)

  // Whether its type holds one of these words, in any letter case.
  bool is_any_of(std::initializer_list<const char*> words) const;
};

// One for each of Graph::activations().
std::vector<Layer> layers_of(const Graph& graph);

inline Channels channels_of(ModelFormat format) {
  return format_of(format).channels_last ? Channels::last : Channels::first;
}

// What one side of a comparison is, be it a live model or a dump.
struct Side {
  std::vector<Layer> layers;
  ModelFormat format = ModelFormat::onnx;
  std::string sha256;
  std::string precision;  // the least in which it computes with floats
  bool quantized = false;
  NNDYNO_FIELDS(format, sha256, precision, quantized, layers)

  Channels channels() const { return channels_of(format); }
};

// Tensors by their place in Side::layers.
using Tensors = std::map<std::size_t, Tensor>;

// Null if it is not there.
const Tensor* tensor_at(const Tensors& tensors, std::size_t layer);

// Two layers that should agree. What lies between it and the earlier pairs counts as one layer.
struct Pair {
  std::size_t reference = 0;  // indices into Side::layers
  std::size_t candidate = 0;
  std::size_t principal = 0;       // of the candidate's layers since the earlier pairs, the one to name
  std::vector<std::size_t> reads;  // those earlier pairs
  int quantized_sides = 0;
  bool is_output = false;
  std::optional<std::string> module_;
};

struct Pairing {
  std::vector<Pair> pairs;  // in the candidate's order
  std::vector<std::string> only_in_reference;
  std::vector<std::string> only_in_candidate;
};

// By name, and outputs as agreement::match_outputs does. Outputs are paired whether `wanted` or not.
Pairing pair_layers(const Side& reference, const Side& candidate, const Filter& wanted);

}  // namespace nndyno::layers

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nndyno/core/tensor.h"
#include "nndyno/graph/model_file.h"

namespace nndyno {

// A way to call a model: a TFLite signature, an ExecuTorch method, or the one graph of another format.
struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  NNDYNO_FIELDS(name, inputs, outputs)
};

using Counts = std::map<std::string, std::int64_t>;

// What a language model's file states besides its tensors.
struct DecoderFacts {
  std::optional<std::int64_t> context;                 // the most tokens that it takes
  std::optional<std::int64_t> cache_bytes;             // of a cache of a fixed size inside it
  std::optional<std::int64_t> cache_values_per_token;  // of one inside it that grows
  bool has_tokenizer = false;
  NNDYNO_FIELDS(context, cache_bytes, cache_values_per_token, has_tokenizer)
};

// What a model's file says, with no runtime asked.
struct ModelSummary {
  ModelFormat format = ModelFormat::tflite;
  std::string version;  // of the format, and of its operator sets
  std::string producer;
  bool quantized = false;
  std::vector<Signature> signatures;
  Counts operators;                              // by type, with those in subgraphs and functions
  Counts weights;                                // constant elements, by the format's type in our spelling
  Counts backends;                               // the parts that were compiled ahead of time, by backend
  std::vector<std::string> external_files;       // relative to the model's folder
  std::optional<std::string> product_precision;  // the least that it allows for activations beside integer weights
  std::optional<DecoderFacts> decoder;
  std::optional<std::string> activation_precision;  // the integers to which its own operators quantise activations
  NNDYNO_FIELDS(format, version, producer, quantized, signatures, operators, weights, backends, external_files,
                product_precision, decoder, activation_precision)
};

// Decides the format by content, and skips over the weights. Says what is wrong with a file that is not a whole model.
ModelSummary summarize_model(const Path& path);

}  // namespace nndyno

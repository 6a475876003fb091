// How a language model is driven. The host works it out, and the worker follows it.
#pragma once

#include "nndyno/core/tensor.h"

namespace nndyno::protocol {

// What an input is given. `start` is the first token's position, and `attention` a 1 for each token so far.
// `ones` has a 1 for each token of the run, and `rows` is how many of the last tokens' logits are wanted.
// The last two are an encoder's output and mask.
NNDYNO_ENUM(Feed, tokens, positions, start, attention, ones, causal_mask, has_past, rows, zeros, states, source_mask)

struct DecoderInput {
  TensorInfo info;
  Feed feed = Feed::zeros;
  NNDYNO_FIELDS(info, feed)
};

struct DecoderMethod {
  std::string name;  // empty if there is no other
  std::int64_t most_tokens = INT64_MAX;
  bool padded = false;  // it takes exactly that many
  std::vector<DecoderInput> inputs;
  NNDYNO_FIELDS(name, most_tokens, padded, inputs)
};

struct CacheTensor {
  TensorInfo input;  // with its shape in the first run
  std::string output;
  std::optional<Shape> in_place;  // the shape of one buffer that may serve as both
  NNDYNO_FIELDS(input, output, in_place)
};

struct Decoder {
  DecoderMethod main;
  std::vector<DecoderMethod> prefills;  // which give no logits; the shortest first
  TensorInfo logits;
  bool all_logits = false;  // it can give those of each token of a run
  std::vector<CacheTensor> cache_tensors;
  bool cached = true;    // otherwise each run takes all the tokens so far
  bool rewinds = false;  // a run at an earlier position drops what followed it, as it always does in place
  std::int64_t capacity = 0;
  bool overwrites = false;  // later tokens write over a state or a sliding window, so it cannot go back after all
  bool resumes = true;      // otherwise a run of several tokens starts from an empty state
  std::optional<std::int64_t> padding = 0;  // the token to pad with, if any does no harm
  NNDYNO_FIELDS(main, prefills, logits, all_logits, cache_tensors, cached, rewinds, capacity, overwrites, resumes,
                padding)
};

struct DecoderRun {
  std::span<const std::int64_t> tokens;
  std::int64_t width = 0;  // with the padding
  std::int64_t start = 0;
  std::int64_t rows = 0;
  std::int64_t padding = 0;
};

// For any input but those that an encoder gives.
Tensor tensor_for(const DecoderInput& input, const DecoderRun& run);

// With that input's name and type.
Tensor as_input(Tensor tensor, const TensorInfo& input);

}  // namespace nndyno::protocol

// How a language model is called, from the names and shapes of its tensors. docs/generate.md lists the conventions.
#pragma once

#include "nndyno/engine/models.h"

namespace nndyno {

struct Convention {
  protocol::Decoder decoder;  // with the length of each cache that may be in place left dynamic
  std::optional<std::int64_t> vocabulary;
  std::optional<std::int64_t> context;     // the most tokens that it takes
  std::string context_source;              // what says so
  std::optional<std::int64_t> max_length;  // to which its own config lets an application generate
  bool fixed_capacity = false;             // the cache is as long as the context
  bool may_restart = false;                // a run of several tokens may start from an empty state, unseen
  std::vector<std::size_t> sliding;        // the cache's tensors that keep only the last tokens
  std::int64_t window = 0;                 // how many of those it attends to
  std::optional<std::int64_t> slack;       // and how many more its config has it keep
};

// What an input of a decoder is given, by its name. Absent if that is unknown.
std::optional<protocol::Feed> feed_of(const TensorInfo& input);

// Throws bad_input, with the reason, for a model that is no decoder.
Convention convention_of(const Model& model, const std::vector<Signature>& signatures);

}  // namespace nndyno

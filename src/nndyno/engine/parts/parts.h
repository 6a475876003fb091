// An encoder with its decoder, which run as one model. docs/speech.md lists the layouts.
#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/samples/options.h"

namespace nndyno {

struct PartOptions {
  InputOptions inputs;
  std::optional<std::int64_t> new_tokens;  // the most, or with no samples exactly so many
};

struct Parts {
  ModelPtr encoder;
  // One, which is the encoder itself where one file holds both; or the first run's and the later runs'.
  std::vector<ModelPtr> decoders;
  PartOptions options;
  protocol::Calls calls;
  std::optional<std::string> language;            // if it is known before any run
  std::map<std::int64_t, std::string> languages;  // by their tokens
  std::int64_t last_text_token = INT64_MAX;       // timestamps follow
};

// A model whose `parts` are these. If they do not go together, it has its error.
Model joined(const ModelPtr& encoder, const std::vector<ModelPtr>& decoders, const PartOptions& options);

// "encoder_model_int8+decoder_model_merged"
std::string name_by_parts(const Model& whole);

// calls.cpp

// Whether the one file has a method for each part.
bool holds_both_parts(const Model& model);
// All but the rules and the spectrogram. Gives the most tokens that the decoder takes, if its tensors tell.
std::optional<std::int64_t> read_calls(Parts& parts);
const Signature& encoder_signature(const Parts& parts);

// token_rules.cpp

struct ModelFacts;
void read_token_rules(Parts& parts, const ModelFacts& facts, std::optional<std::int64_t> room);

}  // namespace nndyno

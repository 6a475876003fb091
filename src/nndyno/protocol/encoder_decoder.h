// How an encoder and its decoder answer a sample together. The host works it out, and the worker follows it.
#pragma once

#include "nndyno/core/runtime.h"
#include "nndyno/features/log_mel.h"
#include "nndyno/protocol/carry.h"
#include "nndyno/protocol/decoder.h"

namespace nndyno::protocol {

// In a prefix, it stands for the likeliest of the languages.
inline constexpr std::int64_t kDetectedLanguage = -1;

// What generation_config.json says of greedy decoding. Lengths count the prefix.
struct TokenRules {
  std::vector<std::int64_t> prefix;
  std::vector<std::int64_t> languages;
  std::vector<std::int64_t> ends;
  std::vector<std::int64_t> suppressed;
  std::vector<std::int64_t> suppressed_first;
  std::optional<std::int64_t> forced_last;  // of a sequence that reaches `longest`
  std::int64_t shortest = 0;
  std::int64_t longest = 0;
  std::int64_t no_repeat = 0;  // no run of so many tokens may come twice
  double repetition_penalty = 1;
  NNDYNO_FIELDS(prefix, languages, ends, suppressed, suppressed_first, forced_last, shortest, longest, no_repeat,
                repetition_penalty)
};

struct Calls {
  std::optional<MelSettings> mel;  // with it, the one input is a wave
  std::string encoder_method;      // both are empty unless one file holds the two parts
  std::string decoder_method;
  TensorInfo states;  // the encoder's output
  // The last has all the runs. If there are two, the first has the first run, and hands its caches on.
  std::vector<Decoder> decoders;
  std::vector<Carry> caches;
  TokenRules rules;
  NNDYNO_FIELDS(mel, encoder_method, decoder_method, states, decoders, caches, rules)
};

// Of one run of the whole.
struct PartTimes {
  Duration features{};
  Duration encoder{};
  Duration first_token{};
  Duration later_tokens{};
  std::int64_t tokens = 0;  // that were chosen
  NNDYNO_FIELDS(features, encoder, first_token, later_tokens, tokens)
};

inline constexpr const char* kWaveInput = "audio";
inline constexpr const char* kTokensOutput = "tokens";

}  // namespace nndyno::protocol

#pragma once

#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

// The tokens of a model that scores each in each frame, as Wav2Vec 2.0 does.
struct CtcVocabulary {
  std::map<std::int64_t, std::string> texts;  // the one between words is a space, and special ones are empty
  std::int64_t blank = 0;
  std::optional<std::int64_t> space;
  std::optional<std::string> language;  // that of the options, or English if it has no other letters
};

// From its vocab.json and tokenizer_config.json. Throws if it has none.
CtcVocabulary ctc_vocabulary(const ModelFacts& model, const InputOptions& options);

}  // namespace nndyno

// From a model's outputs to the text that it wrote.
#pragma once

#include "nndyno/engine/model_subject.h"
#include "nndyno/samples/prepare/model_facts.h"

namespace nndyno {

struct Transcript {
  std::string text;
  std::vector<std::int64_t> tokens;
  std::optional<std::string> language;  // if the model tells
  bool unfinished = false;              // it came to its most tokens before its end
};

using TextReader = std::function<Transcript(const std::vector<Tensor>& outputs)>;

// For an encoder with its decoder. With `windows`, an answer may hold several runs' tokens.
TextReader token_reader(const std::shared_ptr<const Parts>& parts, const ModelFacts& facts, const InputOptions& options,
                        bool windows);

// For that, or else a CTC model, whose subject it has give only each frame's best token. Throws
// for any other.
TextReader text_reader(ModelSubject& subject, const ModelFacts& facts, const InputOptions& options, bool streamed);

}  // namespace nndyno

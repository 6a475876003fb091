// Text to ids, as Hugging Face's `tokenizers` makes them.
#pragma once

#include <memory>

#include "nndyno/os/file.h"

namespace nndyno {

struct Encoding {
  std::vector<std::int64_t> ids;  // with the special tokens, and without padding
  std::vector<std::int64_t> type_ids;
  bool truncated = false;
};

class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  // Takes one text or a pair, and cuts them to `most` ids. Called from several threads. Throws for text that is not
  // UTF-8.
  virtual Encoding encode(std::span<const std::string> texts, std::optional<std::size_t> most) const = 0;

  virtual std::string kind() const = 0;  // WordPiece, BPE or Unigram
  virtual std::int64_t pad_id() const = 0;
  virtual bool pads_first() const = 0;
  // Where its files say to cut a text.
  virtual std::optional<std::size_t> max_length() const = 0;
};

// Reads a tokenizer.json, or BERT's vocab.txt. `config` is its tokenizer_config.json. Throws for any part that it does
// not implement, and never guesses.
std::unique_ptr<Tokenizer> read_tokenizer(const Path& file, const std::optional<Path>& config = std::nullopt);

}  // namespace nndyno

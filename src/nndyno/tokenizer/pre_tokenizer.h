// Splits normalised text into the words that a model takes one at a time.
#pragma once

#include <functional>

#include "nndyno/tokenizer/settings.h"

namespace nndyno::tokenizing {

struct Word {
  std::string text;    // never empty
  bool first = false;  // it begins the whole text
};

class PreTokenizer {
 public:
  // Appends what it makes of one word.
  using Step = std::function<void(const Word&, std::vector<Word>&)>;

  // BERT's.
  PreTokenizer();
  // From the whole of a tokenizer.json.
  explicit PreTokenizer(Settings file);

  std::vector<Word> split(Word text) const;

 private:
  void add_bert();
  void add_byte_level(Settings step);
  void add_metaspace(Settings step);
  void add_piece_normalizer(Settings step);
  void add(Settings step);

  std::vector<Step> steps_;
};

}  // namespace nndyno::tokenizing

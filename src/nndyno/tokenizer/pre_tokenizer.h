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
  // From the whole of a tokenizer.json, and its config.
  PreTokenizer(Settings file, Settings config);

  std::vector<Word> split(Word text) const;

 private:
  void add_bert();
  void add_byte_level(Settings step);
  void add_metaspace(Settings step);
  void add_piece_normalizer(Settings step);
  void add(Settings step);

  std::vector<Step> steps_;
  std::optional<bool> prefix_space_;  // where the config overrules the file
};

}  // namespace nndyno::tokenizing

// What tokenizer.json calls the model: one word to ids.
#pragma once

#include <memory>

#include "nndyno/tokenizer/settings.h"
#include "nndyno/tokenizer/vocabulary.h"

namespace nndyno::tokenizing {

using Ids = std::vector<std::int64_t>;

class Subwords {
 public:
  explicit Subwords(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {}
  virtual ~Subwords() = default;

  virtual std::string kind() const = 0;
  virtual void append_ids(std::string_view word, Ids& ids) const = 0;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  // Throws if there is no such token.
  std::int32_t id_of(std::string_view token) const;

 protected:
  // As the tokens <0x00> to <0xFF>. False, with nothing appended, if one is missing.
  bool append_bytes(std::string_view text, Ids& ids) const;

 private:
  Vocabulary vocabulary_;
};

std::unique_ptr<Subwords> word_piece(Vocabulary vocabulary, std::string_view unknown, std::string prefix = "##",
                                     std::size_t most_chars = 100);

std::unique_ptr<Subwords> read_subwords(Settings model);

}  // namespace nndyno::tokenizing

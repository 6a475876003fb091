// Tokens that are found in a text before it is split, such as [MASK].
#pragma once

#include "nndyno/tokenizer/settings.h"
#include "nndyno/tokenizer/vocabulary.h"

namespace nndyno::tokenizing {

struct AddedToken {
  std::string content;
  std::int32_t id = 0;
  bool normalized = false;  // it is looked for after the normaliser, and not before
  bool single_word = false;
  bool takes_space_before = false;
  bool takes_space_after = false;
};

// Without its id.
AddedToken read_added_token(Settings token);

class AddedTokens {
 public:
  // A token, or else text that is not empty.
  struct Part {
    std::string_view text;
    std::optional<std::int32_t> id;
  };

  explicit AddedTokens(std::vector<AddedToken> tokens = {});

  // At the leftmost, longest matches.
  std::vector<Part> split(std::string_view text) const;

 private:
  std::vector<AddedToken> tokens_;
  Vocabulary places_;  // in `tokens_`
};

}  // namespace nndyno::tokenizing

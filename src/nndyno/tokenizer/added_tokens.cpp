#include "nndyno/tokenizer/added_tokens.h"

#include "nndyno/tokenizer/unicode.h"

namespace nndyno::tokenizing {
namespace {

bool touches_word(std::string_view text, std::size_t begin, std::size_t end) {
  return (begin > 0 && is_word(last_char(text.substr(0, begin)))) ||
         (end < text.size() && is_word(next_char(text, end)));
}

}  // namespace

AddedToken read_added_token(Settings token) {
  return {.content = text_setting(token, "content"),
          .normalized = setting(token, "normalized", !setting(token, "special", false)),
          .single_word = setting(token, "single_word", false),
          .takes_space_before = setting(token, "lstrip", false),
          .takes_space_after = setting(token, "rstrip", false)};
}

AddedTokens::AddedTokens(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::vector<Vocabulary::Entry> entries;
  entries.reserve(tokens_.size());
  for (std::int32_t i = 0; i < std::ssize(tokens_); ++i) entries.push_back({tokens_[i].content, i});
  places_ = Vocabulary(std::move(entries));
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text) const {
  std::vector<Part> parts;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto match = places_.longest_start("", text.substr(at));
    const std::size_t begin = at;
    at += match ? match->token.size() : 1;
    if (!match) continue;
    const AddedToken& token = tokens_[match->id];
    if (token.single_word && touches_word(text, begin, at)) continue;
    std::string_view before = text.substr(done, std::max(begin, done) - done);
    if (token.takes_space_before) before = without_trailing_space(before);
    if (!before.empty()) parts.push_back({before});
    parts.push_back({"", token.id});
    done = token.takes_space_after ? text.size() - without_leading_space(text.substr(std::max(at, done))).size() : at;
  }
  if (done < text.size()) parts.push_back({text.substr(done)});
  return parts;
}

}  // namespace nndyno::tokenizing

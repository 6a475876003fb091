// What a text is split at, or what is replaced in it.
#pragma once

#include <functional>

#include "nndyno/tokenizer/settings.h"

namespace nndyno::tokenizing {

struct TextSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool matched = false;
};

// Covers a text with its matches and the spans between them.
using Pattern = std::function<std::vector<TextSpan>(std::string_view)>;

// Each such character is a match of its own.
Pattern char_pattern(std::function<bool(char32_t)> is_match);
Pattern literal_pattern(std::string_view literal);
Pattern regex_pattern(std::string_view regex);

// {"String": ...} or {"Regex": ...}
Pattern read_pattern(Settings pattern);

std::string replaced(std::string_view text, const Pattern& pattern, std::string_view content);

}  // namespace nndyno::tokenizing

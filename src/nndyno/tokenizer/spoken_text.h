// What is left of a transcript once the ways of writing the same speech are made one. The rules are those of Whisper's
// two normalisers, by which error rates are usually published.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace nndyno {

using Spellings = std::map<std::string, std::string>;

// Each takes valid UTF-8.

// Split at spaces.
std::vector<std::string> plain_words(std::string_view text);
// In lower case, without punctuation or anything in brackets.
std::vector<std::string> basic_words(std::string_view text);
// Besides, without fillers, contractions and accents, with numbers in digits, and with these spellings.
std::vector<std::string> english_words(std::string_view text, const Spellings& spellings);

}  // namespace nndyno

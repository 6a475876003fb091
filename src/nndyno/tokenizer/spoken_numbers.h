#pragma once

#include <string>
#include <vector>

namespace nndyno::tokenizing {

// Writes English numbers in digits, as Whisper's normaliser does: "twenty one dollars" is "$21", and "nineteen sixty
// four" is "1964". The words are in lower case.
std::vector<std::string> with_digits(const std::vector<std::string>& words);

// Whether "and a half" after it is a fraction.
bool is_number_word(const std::string& word);

}  // namespace nndyno::tokenizing

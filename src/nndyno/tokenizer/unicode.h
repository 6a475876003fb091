// Characters of UTF-8 text that is known to be valid.
#pragma once

#include "nndyno/store/utf8.h"

namespace nndyno::tokenizing {

char32_t last_char(std::string_view text);

inline bool begins_char(char byte) { return (byte & 0xC0) != 0x80; }

// In a byte-level tokeniser's alphabet. The other bytes take the characters from 256 on.
inline bool prints_itself(char32_t byte) { return (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD); }

bool is_space(char32_t c);
bool is_control(char32_t c);      // with format and private characters
bool is_punctuation(char32_t c);  // with ASCII's symbols
bool is_numeric(char32_t c);
bool is_mark(char32_t c);
bool is_nonspacing_mark(char32_t c);
bool is_word(char32_t c);  // as \w

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

// Each character by itself, so that a final sigma gets no form of its own.
std::string lowercased(std::string_view text);

enum class NormalForm { nfd, nfkd, nfc, nfkc };
std::string in_form(std::string_view text, NormalForm form);

// The length of the grapheme cluster that begins the text.
std::size_t grapheme_size(std::string_view text);

}  // namespace nndyno::tokenizing

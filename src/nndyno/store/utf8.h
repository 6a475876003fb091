// UTF-8, for the host. Each byte that is not valid counts as one character, U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace nndyno {

bool is_utf8(std::string_view text);

// The character at `at`, which moves past it.
char32_t next_char(std::string_view text, std::size_t& at);
void append_char(std::string& text, char32_t c);

// The whole characters within its first `size` bytes.
std::string_view utf8_prefix(std::string_view text, std::size_t size);

}  // namespace nndyno

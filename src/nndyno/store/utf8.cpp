#include "nndyno/store/utf8.h"

#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace nndyno {

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

char32_t next_char(std::string_view text, std::size_t& at) {
  utf8proc_int32_t c = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]), text.size() - at, &c);
  at += std::max<utf8proc_ssize_t>(size, 1);
  return size > 0 ? c : 0xFFFD;
}

void append_char(std::string& text, char32_t c) {
  std::array<char, 4> bytes{};
  text.append(bytes.data(), utf8proc_encode_char(c, reinterpret_cast<utf8proc_uint8_t*>(bytes.data())));
}

std::string_view utf8_prefix(std::string_view text, std::size_t size) {
  if (text.size() <= size) return text;
  std::size_t whole = 0;
  for (std::size_t at = 0; at <= size; next_char(text, at)) whole = at;
  return text.substr(0, whole);
}

}  // namespace nndyno

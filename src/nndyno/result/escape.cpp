#include "nndyno/result/escape.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace nndyno {
namespace {

bool is_control(unsigned point) {
  constexpr std::array<std::pair<unsigned, unsigned>, 6> kRanges{
      {{0x80, 0x9f}, {0x61c, 0x61c}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff}}};
  return std::ranges::any_of(kRanges, [&](auto range) { return point >= range.first && point <= range.second; });
}

}  // namespace

std::string escape_unicode_controls(std::string_view utf8) {
  if (std::ranges::all_of(utf8, [](unsigned char byte) { return byte < 0x80; })) return std::string(utf8);
  std::string safe;
  for (std::string_view character; !utf8.empty(); utf8.remove_prefix(character.size())) {
    const auto lead = static_cast<unsigned char>(utf8.front());
    character = utf8.substr(0, lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
    unsigned point = lead & (0xff >> character.size());
    for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3f);
    if (!is_control(point)) {
      safe += character;
      continue;
    }
    std::array<char, 16> escape{};
    std::snprintf(escape.data(), escape.size(), "\\u%04x", point);
    safe += escape.data();
  }
  return safe;
}

}  // namespace nndyno

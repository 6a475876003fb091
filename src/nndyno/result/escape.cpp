#include "nndyno/result/escape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nndyno/store/utf8.h"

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
  for (std::size_t at = 0; at < utf8.size();) {
    const std::size_t begin = at;
    const unsigned point = next_char(utf8, at);
    safe += is_control(point) ? fmt::format("\\u{:04x}", point) : utf8.substr(begin, at - begin);
  }
  return safe;
}

}  // namespace nndyno

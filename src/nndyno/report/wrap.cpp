#include "nndyno/report/wrap.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

constexpr std::string_view kHangingIndent = "  ";

// In bytes, and at least one character.
std::size_t fitting_size(std::string_view text, std::size_t width) {
  std::size_t size = 0;
  for (std::size_t used = 0; size < text.size();) {
    std::size_t end = size;
    next_char(text, end);
    used += width_of(text.substr(size, end - size));
    if (used > width && size > 0) break;
    size = end;
  }
  return size;
}

// Where a line ends that has `room`, if the next one has `next_room`.
std::size_t line_end(std::string_view text, std::size_t room, std::size_t next_room) {
  constexpr std::size_t kShortAside = 40;
  const std::size_t most = fitting_size(text, room);
  if (most == text.size()) return most;
  const std::size_t start = text.find_first_not_of(' ');

  // An interval in brackets is easier to read whole.
  if (const std::size_t aside = text.rfind(" (", most); aside != text.npos && aside > start) {
    const std::size_t close = text.find(')', aside);
    const std::size_t after = std::min(text.find(' ', close), text.size());
    if (after > most && after - aside <= std::min(kShortAside, next_room)) return aside;
  }
  if (const std::size_t space = text.rfind(' ', most); space != text.npos && space > start) {
    const std::string_view word = text.substr(space + 1, text.find(' ', space + 1) - space - 1);
    if (fitting_size(word, next_room) == word.size()) return space;
  }
  const std::size_t joint = text.find_last_of("/;,_", most - 1);
  return joint != text.npos && joint >= most / 2 ? joint + 1 : most;
}

}  // namespace

std::size_t width_of(std::string_view utf8) {
  if (std::ranges::all_of(utf8, [](unsigned char byte) { return byte < 0x80; })) return utf8.size();
  const std::size_t wider = utf8.size() + 1;  // fmt knows the widths, but only shows them when it pads
  return wider - (fmt::formatted_size("{:{}}", utf8, wider) - utf8.size());
}

std::vector<std::string> wrapped(std::string_view utf8, std::size_t width) {
  const std::size_t later_room = width - std::min(width, kHangingIndent.size());
  std::vector<std::string> lines;
  do {
    const std::size_t end = line_end(utf8, lines.empty() ? width : later_room, later_room);
    lines.push_back(std::string(lines.empty() ? "" : kHangingIndent).append(utf8.substr(0, end)));
    utf8.remove_prefix(std::min(utf8.find_first_not_of(' ', end), utf8.size()));
  } while (!utf8.empty());
  return lines;
}

}  // namespace nndyno

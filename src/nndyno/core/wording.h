// Pieces of messages.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "nndyno/core/error.h"
#include "nndyno/core/text.h"

namespace nndyno {

// "a, b, c and 57 more", so that no message runs to thousands of characters.
inline std::string some_of(std::span<const std::string> names, std::size_t most = 5) {
  if (names.size() <= most) return join({names.begin(), names.end()});
  const auto shown = names.first(most);
  return join({shown.begin(), shown.end()}) + " and " + std::to_string(names.size() - most) + " more";
}

// As one word of a command that the user may paste.
inline std::string for_shell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:,=@%+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, plain) ? word : "'" + join(split(word, '\''), "'\\''") + "'";
}

template <NamedEnum Enum>
std::vector<std::string> names_in() {
  std::vector<std::string> names;
  for (std::string_view name; !(name = name_of(static_cast<Enum>(names.size()))).empty();) names.emplace_back(name);
  return names;
}

// In place of std::bad_alloc, which names nothing.
inline Error out_of_memory(const std::string& what) {
  return {ErrorKind::failed,
          "nndyno ran out of memory for " + what + "; it needs about twice the size of the inputs and outputs"};
}

// Throws bad_input unless it holds.
inline void require(bool holds, std::string_view otherwise) {
  if (!holds) throw bad_input(std::string(otherwise));
}

}  // namespace nndyno

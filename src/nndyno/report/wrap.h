// Text against a terminal's width.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nndyno {

inline constexpr std::size_t kPageWidth = 100;

// In a terminal's columns.
std::size_t width_of(std::string_view utf8);

// Each line after the first is indented by two. A word is cut only if no line could hold it.
std::vector<std::string> wrapped(std::string_view utf8, std::size_t width);

}  // namespace nndyno

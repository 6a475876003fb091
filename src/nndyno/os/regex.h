#pragma once

#include <regex>

namespace nndyno {

// libstdc++'s matcher that does not backtrack. The usual one takes exponential time, and stack for each character.
inline constexpr auto kLinearRegex = std::regex::ECMAScript | std::regex_constants::__polynomial;

}  // namespace nndyno

#include "nndyno/measure/setup/filter.h"

#include <regex>

#include "nndyno/core/error.h"

namespace nndyno {

Filter filter_of(const std::optional<std::string>& pattern) {
  constexpr std::size_t kLongestPattern = 4096;
  if (pattern.value_or("").size() > kLongestPattern)
    throw bad_input("a regular expression has at most 4096 characters");
  try {
    // libstdc++'s matcher that does not backtrack. The usual one takes exponential time, and stack for each character.
    const std::regex regex(pattern.value_or(""), std::regex::ECMAScript | std::regex_constants::__polynomial);
    return [regex](const std::string& name) { return std::regex_search(name, regex); };
  } catch (const std::regex_error& error) {
    throw bad_input("'" + pattern.value_or("") + "' is not a regular expression: " + error.what());
  }
}

}  // namespace nndyno

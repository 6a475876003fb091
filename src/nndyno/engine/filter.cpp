#include "nndyno/engine/filter.h"

#include <regex>

#include "nndyno/core/error.h"
#include "nndyno/os/regex.h"

namespace nndyno {

Filter filter_of(const std::optional<std::string>& pattern) {
  constexpr std::size_t kLongestPattern = 4096;
  if (pattern.value_or("").size() > kLongestPattern)
    throw bad_input("a regular expression has at most 4096 characters");
  try {
    const std::regex regex(pattern.value_or(""), kLinearRegex);
    return [regex](const std::string& name) { return std::regex_search(name, regex); };
  } catch (const std::regex_error& error) {
    throw bad_input("'" + pattern.value_or("") + "' is not a regular expression: " + error.what());
  }
}

std::string pattern_for(std::string_view name) {
  std::string pattern = "^";
  for (const char c : name) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + "$";
}

}  // namespace nndyno

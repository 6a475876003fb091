#include "nndyno/engine/filter.h"

#include <regex>

#include "nndyno/core/error.h"
#include "nndyno/os/regex.h"

namespace nndyno {

Filter filter_of(const std::optional<std::string>& pattern) {
  constexpr std::size_t kLongestPattern = 4096;
  const std::string text = pattern.value_or("");
  if (text.size() > kLongestPattern) throw bad_input("a regular expression has at most 4096 characters");
  // The library lets a count overflow, and would then match something else.
  if (std::regex_search(text, std::regex(R"((\{[0-9,]*|\\)[0-9]{7})", kLinearRegex)))
    throw bad_input("a count in a regular expression has at most 6 digits");
  try {
    const std::regex regex(text, kLinearRegex);
    return [regex](const std::string& name) { return std::regex_search(name, regex); };
  } catch (const std::regex_error& error) {
    throw bad_input("'" + text + "' is not a regular expression: " + error.what());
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

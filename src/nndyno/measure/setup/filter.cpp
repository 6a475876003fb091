#include "nndyno/measure/setup/filter.h"

#include <regex>

#include "nndyno/core/error.h"

namespace nndyno {

Filter filter_of(const std::optional<std::string>& pattern) {
  try {
    return
        [regex = std::regex(pattern.value_or(""))](const std::string& name) { return std::regex_search(name, regex); };
  } catch (const std::regex_error& error) {
    throw bad_input("'" + pattern.value_or("") + "' is not a regular expression: " + error.what());
  }
}

}  // namespace nndyno

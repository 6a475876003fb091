#include "nndyno/runtimes/common/code.h"

#include <iomanip>
#include <sstream>

#include "nndyno/core/text.h"

namespace nndyno::runtimes {

std::string literal(std::string_view text) {
  std::ostringstream quoted;
  quoted << std::quoted(text);
  return join(split(quoted.str(), '\n'), "\\n");
}

std::string dict_literal(const Settings& settings) {
  std::string entries;
  for (const auto& [key, value] : settings) entries += "\n    " + literal(key) + ": " + literal(value) + ",";
  return "{" + entries + (entries.empty() ? "}" : "\n}");
}

}  // namespace nndyno::runtimes

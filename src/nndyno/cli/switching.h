#pragma once

#include <optional>
#include <string>
#include <vector>

namespace nndyno::cli {

// If some of these are another tool's flags or modes: how nndyno spells them, for the tool that has the most of them.
std::optional<std::string> translate(const std::vector<std::string>& words);

}  // namespace nndyno::cli

#pragma once

#include <functional>
#include <optional>
#include <string>

namespace nndyno {

using Filter = std::function<bool(const std::string&)>;

// Whether a regular expression is found anywhere in a name. With none, every name passes.
Filter filter_of(const std::optional<std::string>& pattern);

// The pattern that selects this name and no other.
std::string pattern_for(std::string_view name);

}  // namespace nndyno

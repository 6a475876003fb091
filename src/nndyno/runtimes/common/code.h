// For the lines of code that an adapter gives with what is in force.
#pragma once

#include <string>

#include "nndyno/core/runtime.h"

namespace nndyno::runtimes {

// As a string of Python's or C's.
std::string literal(std::string_view text);

// As a dict of Python's, with one entry a line.
std::string dict_literal(const Settings& settings);

}  // namespace nndyno::runtimes

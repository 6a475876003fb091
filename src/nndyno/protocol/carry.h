#pragma once

#include <string>

#include "nndyno/core/fields.h"

namespace nndyno::protocol {

// An output of one run that is an input of a later one.
struct Carry {
  std::string output;
  std::string input;
  NNDYNO_FIELDS(output, input)
  bool operator==(const Carry&) const = default;
};

}  // namespace nndyno::protocol

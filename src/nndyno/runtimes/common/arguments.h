#pragma once

#include "nndyno/core/runtime.h"

namespace nndyno::runtimes {

// Options as C interfaces take them. The strings stay in `options`.
struct Arguments {
  explicit Arguments(const Settings& options) {
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

}  // namespace nndyno::runtimes

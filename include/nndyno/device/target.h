#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nndyno/core/runtime.h"

namespace nndyno {

// What a model runs on.
struct Target {
  std::string runtime;
  std::optional<std::string> version;
  std::optional<std::string> path;         // the user's own build of the runtime
  std::optional<std::string> accelerator;  // absent for the runtime's default
  std::optional<std::string> adapter;      // the user's own adapter
  int threads = 1;
  bool fp16 = false;
  bool mmap = true;
  Settings options;   // the runtime's own
  bool fp32 = false;  // with neither this nor `fp16`, the runtime chooses the precision

  bool operator==(const Target&) const = default;
};

// As a runtime or an accelerator, it stands for each that there is.
inline constexpr std::string_view kAll = "all";

// The options that every runtime has.
std::vector<Choice> common_options();

// Reads runtime[@version|@path][:accelerator][,key=value...]. A key alone means key=true, and a backslash makes the
// next character plain.
Target parse_target(std::string_view text);

// The text that parses back to this target, without the options that are at their defaults.
std::string target_text(const Target& target);

}  // namespace nndyno

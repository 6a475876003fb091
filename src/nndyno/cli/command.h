#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nndyno/core/runtime.h"

namespace nndyno::cli {

class Destinations;

struct Flag {
  std::string name;   // "--on", "-o,--output", or a positional argument's "MODEL"
  std::string value;  // what the help calls its value; empty for a switch, "[X]" if it may be left out
  std::string help;
  std::function<void(const std::string&)> set;  // throws bad_input
  bool repeats = false;
  bool required = false;
  std::vector<Choice> choices;  // what a shell offers; with none it offers files
};

using Flags = std::vector<Flag>;

struct FlagGroup {
  std::string title;
  Flags flags;
  std::shared_ptr<Destinations> destinations;  // in the group of outputs; it is told what the other flags name
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<FlagGroup> groups;
  std::function<int()> run;  // returns the exit status
  std::vector<Command> subcommands;
};

// The command that the first of these words name, or else the program itself.
const Command* command_named_by(const Command& program, std::span<const std::string> words);

// By any of its spellings; null if there is none.
const Flag* find_flag(const Command& command, const std::string& name);

// Sets the flags that the arguments give, and runs the command that they name.
int parse_and_run(const Command& program, int argc, const char* const* argv);

}  // namespace nndyno::cli

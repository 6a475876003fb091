#pragma once

#include <functional>
#include <string>
#include <vector>

namespace nndyno::cli {

struct Flag {
  std::string name;   // "--on", "-o,--output", or a positional argument's "MODEL"
  std::string value;  // what the help calls its value; empty for a switch, "[X]" if it may be left out
  std::string help;
  std::function<void(const std::string&)> set;  // throws bad_input
  bool repeats = false;
  bool required = false;
};

using Flags = std::vector<Flag>;

struct FlagGroup {
  std::string title;
  Flags flags;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<FlagGroup> groups;
  std::function<int()> run;  // returns the exit status
  std::vector<Command> subcommands;
};

// Sets the flags that the arguments give, and runs the command that they name.
int parse_and_run(const Command& program, int argc, const char* const* argv);

}  // namespace nndyno::cli

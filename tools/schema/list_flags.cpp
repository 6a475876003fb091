// Prints each command and its flags, a line each with tabs between the cells, for python_package.py.
#include <iostream>

#include "nndyno/cli/program.h"

namespace {

using nndyno::cli::Command;

void list(const Command& command, const std::string& name) {
  if (command.run) std::cout << "command\t" << name << '\t' << command.summary << '\n';
  for (const auto& group : command.groups) {
    for (const auto& flag : group.flags) {
      std::cout << "flag\t" << flag.name << '\t' << flag.value << '\t' << flag.repeats << '\t' << flag.help << '\n';
    }
  }
  for (const Command& below : command.subcommands) list(below, name.empty() ? below.name : name + "_" + below.name);
}

}  // namespace

int main() { list(nndyno::cli::all_commands(), ""); }

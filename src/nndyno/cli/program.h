#pragma once

#include "nndyno/cli/command.h"

namespace nndyno::cli {

// All but `completion`, which serves the shell.
Command all_commands();

// Runs the command that the arguments name, and returns the exit status.
int run_program(int argc, char** argv);

}  // namespace nndyno::cli

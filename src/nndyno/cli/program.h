#pragma once

namespace nndyno::cli {

// Runs the command that the arguments name, and returns the exit status.
int run_program(int argc, char** argv);

}  // namespace nndyno::cli

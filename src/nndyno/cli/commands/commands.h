// Each command is in a file named after it.
#pragma once

#include "nndyno/cli/command.h"

namespace nndyno::cli {

Command bench_command();
Command runtimes_command();

}  // namespace nndyno::cli

// Those of eval's flags that tune has too.
#pragma once

#include "nndyno/cli/command.h"
#include "nndyno/measure/commands.h"

namespace nndyno::cli {

FlagGroup dataset_flags(EvalOptions& options);  // --task is the first, and is required
FlagGroup reading_flags(EvalOptions& options);

}  // namespace nndyno::cli

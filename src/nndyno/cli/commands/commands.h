// Each command is in a file named after it.
#pragma once

#include "nndyno/cli/command.h"

namespace nndyno::cli {

Command bench_command();
Command generate_command();
Command tune_command();
Command compare_command();
Command report_command();
Command show_command();
Command suite_command();
Command merge_command();
Command support_command();
Command accelerators_command();
Command stress_command();
Command diff_command();
Command dump_command();
Command eval_command();
Command score_command();  // in eval.cpp
Command inspect_command();
Command profile_command();
Command runtimes_command();
Command devices_command();
Command completion_command(const Command& program);

}  // namespace nndyno::cli

#pragma once

#include "nndyno/core/error.h"
#include "nndyno/report/report.h"

namespace nndyno::cli {

// Shows progress on stderr: a bar on a terminal, and otherwise a plain line every few seconds.
// From its first call on, Ctrl-C asks the job to stop.
Observer terminal_observer();

// Whether stdout and stderr go to the same place.
bool shares_screen();

// Each first takes the progress bar away.
void print(const Page& page);
void print(std::string_view text);
void print_notice(const std::string& text);

}  // namespace nndyno::cli

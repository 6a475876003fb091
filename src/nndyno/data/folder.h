#pragma once

#include "nndyno/core/file.h"

namespace nndyno {

// Makes a folder for our output and marks it as ours. Refuses one that holds files that we did not write.
void claim_folder(const Path& folder);

// Any text as a short file name. Never unique by itself: callers number their files.
std::string safe_name(std::string_view name);

}  // namespace nndyno

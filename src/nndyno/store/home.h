#pragma once

#include <optional>

#include "nndyno/core/error.h"
#include "nndyno/os/file.h"

namespace nndyno {

// A variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

// With $HOME for a leading ~.
Path with_home(const std::string& path);

// Where runtimes and models are kept: $NNDYNO_HOME, or nndyno in the XDG cache.
Path cache_home();

// Waits until no other process holds `file`. The lock ends with the descriptor, or with the process.
Descriptor lock_exclusively(const Path& file, const std::string& waiting_for, const Observer& observer);

}  // namespace nndyno

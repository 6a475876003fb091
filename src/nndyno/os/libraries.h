// Shared libraries. None is ever unloaded: runtimes leave threads and exit handlers behind.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// Null if it cannot be loaded, and load_failure() then says why.
void* load_library(const Path& library);
std::string load_failure();

// Null if it has none of that name.
void* symbol_in(void* library, const std::string& name);

Path library_holding(void* function);

}  // namespace nndyno

#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

// "function (libname.so+0x1a2b)", without the function where `file`, our copy of the module, does not name it.
std::string describe_frame(const std::string& module, std::uint64_t offset, const std::optional<Path>& file);

}  // namespace nndyno

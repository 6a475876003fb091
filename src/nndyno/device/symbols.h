#pragma once

#include "nndyno/core/file.h"
#include "nndyno/protocol/messages.h"

namespace nndyno {

// "function (libname.so+0x1a2b)", without the function where `file`, our copy of the module, does not name it.
std::string describe_frame(const protocol::StackFrame& frame, const std::optional<Path>& file);

}  // namespace nndyno

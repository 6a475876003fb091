#pragma once

#include "nndyno/protocol/messages.h"

namespace nndyno {

// "function (libname.so+0x1a2b)", without the function where the module's file does not name it.
std::string describe_frame(const protocol::StackFrame& frame);

}  // namespace nndyno

// This process.
#pragma once

#include <atomic>

#include "nndyno/core/runtime.h"
#include "nndyno/os/file.h"

namespace nndyno {

// The first Ctrl-C, SIGTERM or SIGHUP sets the flag, and a second ends the program. nohup still works.
const std::atomic<bool>& catch_interrupts();

// The flag is set by any of those, or by a closed pipe, however often.
const std::atomic<bool>& catch_hangups();

// A closed pipe or a limit on files' size then fails one write, and no more.
void survive_failed_writes();

// Keeps some freed memory for the next large tensor, whose pages the system would otherwise have to clear anew.
void reuse_freed_memory();

// It holds even while this process is stopped or hung.
void die_with_parent();

void set_variable(const std::string& name, const std::string& value);

// The program's one argument is the path of a file that holds `job`. Returns only by throwing.
[[noreturn]] void replace_process(const Path& program, ByteView job);

}  // namespace nndyno

// The user's own ssh and adb programs: how to start them, and what their complaints mean.
#pragma once

#include "nndyno/core/error.h"

namespace nndyno::remote {

// The command that gives us a shell on ssh:HOST or adb[:SERIAL]. Throws if `device` is neither.
std::vector<std::string> shell_command(const std::string& device);

// Why that command gave us none, from what it printed.
Error refusal(const std::string& device, const std::string& printed, const Observer& observer);

// As adb:SERIAL, ready or not. None if adb is not installed. Throws if its server does not answer.
std::vector<std::string> attached_to_adb(const Observer& observer);

// The serial by which adb chooses this device, if any does.
std::optional<std::string> serial_of(const std::string& device);

// The last few lines of a program's complaints, as one.
std::string last_said(const std::string& printed);

}  // namespace nndyno::remote

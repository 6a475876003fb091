// From a bare POSIX shell on the device to our agent running there. No text of the user's passes through that shell.
#pragma once

#include "nndyno/core/records.h"
#include "nndyno/os/platform.h"
#include "nndyno/os/process.h"

namespace nndyno::remote {

// What the device's shell told us.
struct Login {
  Platform platform;
  std::string folder;   // ours
  std::string agent;    // the worker's file there
  Settings variables;   // those that list folders of libraries
  Settings properties;  // Android's
  std::uint64_t sent_bytes = 0;
  bool has_nvidia = false;
};

// Sends the worker if the device lacks it, and makes the shell become it. `patience` is the agent's.
Login log_in(Process& shell, const std::string& device, Duration patience, const Observer& observer);

// Adds what only Android's properties say.
void add_properties(Machine& machine, const Settings& properties);

// Where this platform's worker and adapters are, here. Throws if they have not been built.
Path programs_for(const Platform& platform);

// The start of a SHA-256, as the device's files are named.
std::string short_hash(const std::string& sha256);

}  // namespace nndyno::remote

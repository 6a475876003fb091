#pragma once

#include <span>
#include <string>
#include <vector>

#include "nndyno/core/file.h"

namespace nndyno {

// A runtime whose adapter comes with nndyno.
struct KnownRuntime {
  std::string name;
  std::string package;  // its makers' wheel, if they publish one
  std::string version;  // the default, which the tests use
  bool pinned = false;  // the adapter fits no other version
  std::string library;  // how the name of its main library begins
  std::vector<std::string> formats;
};

// Those that have a wheel. The first that reads a format is that format's default.
std::span<const KnownRuntime> known_runtimes();

// The main library, wherever it is below `folder`.
std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder);

// Throws, with the nearest name, if there is none.
const KnownRuntime& known_runtime(const std::string& name);

// The same, and throws too if it has no wheel.
const KnownRuntime& installable_runtime(const std::string& name);

}  // namespace nndyno

#pragma once

#include <span>
#include <string>
#include <vector>

#include "nndyno/os/file.h"
#include "nndyno/os/platform.h"

namespace nndyno {

// What a runtime's makers have for Android.
enum class AndroidBuild { none, archive, wheel };

struct Requirement {
  std::string package;
  std::string version;  // "13" stands for the newest 13.x
};

// A runtime whose adapter comes with nndyno.
struct KnownRuntime {
  std::string name;
  std::string package;                 // its makers' wheel
  std::string version;                 // that wheel's default, which the tests use
  bool pinned = false;                 // the adapter fits no other version
  std::vector<std::string> libraries;  // how the name of its main library may begin, the best first
  std::vector<std::string> formats;
  AndroidBuild android = AndroidBuild::none;
  bool superseded = false;                // it is used only when it is named
  std::vector<Requirement> requirements;  // more wheels, which are unpacked with its own
  std::string android_host;               // the runtime whose wheel holds this one too, where it has none for Android

  // Its makers publish no build, so the user names one. See own_build.h.
  bool own_build() const { return package.empty(); }
};

// Accelerators that their runtime's usual wheel lacks.
struct KnownPlugin {
  std::string runtime;
  std::vector<std::string> accelerators;
  KnownRuntime wheel;  // it is installed, listed and removed as a runtime is
  bool needs_nvidia = false;
  bool whole_build = false;                  // it stands in for the runtime, and is not given as the option `plugin`
  std::vector<std::string> library_folders;  // where pip puts what it links to
};

std::span<const KnownRuntime> known_runtimes();

// Those that `all` stands for on this platform. The first that reads a format is that format's default.
std::vector<KnownRuntime> default_runtimes(const Platform& platform);

// Why nndyno cannot install it for this platform, and what to do. Absent if it can.
std::optional<std::string> why_not_installable(const KnownRuntime& runtime, const Platform& platform);

// The main library, wherever it is below `folder`.
std::optional<Path> find_library(const KnownRuntime& runtime, const Path& folder);

// Throws, with the nearest name, if there is none.
const KnownRuntime& known_runtime(const std::string& name);

// The one that brings this accelerator, or null.
const KnownPlugin* plugin_for(const std::string& runtime, const std::string& accelerator);

// The runtimes, and then the plug-ins' wheels.
std::span<const KnownRuntime> installables();
const KnownRuntime& installable(const std::string& name);
// The one to install, so that this one runs on the platform.
const KnownRuntime& installable(const std::string& name, const Platform& platform);

}  // namespace nndyno

// llama.cpp has no build from its makers, and its structs change from one to the next. So nndyno carries its adapter as
// source, and compiles that against the user's build.
#pragma once

#include "nndyno/store/runtimes.h"

namespace nndyno {

// `build` is a checkout that has been built with shared libraries, or where one is installed. The adapter is kept in
// the cache, and is compiled again when the headers have changed.
Path adapter_for_build(const Path& build, const Platform& platform, const Observer& observer);

// The build that is used when a target names none: a link in the cache.
std::optional<InstalledRuntime> chosen_build(const RuntimeSpec& spec);
InstalledRuntime choose_build(const RuntimeSpec& spec, const Path& build, const Observer& observer);
InstalledRuntime forget_build(const RuntimeSpec& spec);

// Each file's name and text, from own_build_sources.cpp.in.
std::map<std::string, std::string_view> llamacpp_sources();

}  // namespace nndyno

// Finding and loading a runtime's shared library.
#pragma once

#include <memory>

#include "nndyno/os/file.h"
#include "nndyno/os/names.h"

namespace nndyno::runtimes {

// The shared library nearest the top of `folder` whose name begins with `prefix`.
std::optional<Path> library_below(const Path& folder, std::string_view prefix);

// `location` if it is a file, or else the library below it. Throws if there is none.
Path find_library(const std::string& location, std::string_view prefix);

// The version of the wheel `distribution` that `library` was unpacked from, if it was.
std::optional<std::string> wheel_version(const Path& library, const std::string& distribution);

// Never unloaded: runtimes leave threads and exit handlers behind.
class Library {
 public:
  explicit Library(Path path);

  const Path& path() const { return path_; }

  template <class Function>
  Function* if_present(const std::string& name) const {
    return reinterpret_cast<Function*>(address(name));
  }

  template <class Function>
  Function* function(const std::string& name) const {
    auto* const found = if_present<Function>(name);
    if (found == nullptr) throw lacks(name);
    return found;
  }

 private:
  void* address(const std::string& name) const;
  Error lacks(const std::string& name) const;

  Path path_;
  void* handle_;
};

// An object of a C API, with the function that frees it.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace nndyno::runtimes

// Which of the host's files another device needs.
#pragma once

#include "nndyno/os/file.h"
#include "nndyno/os/names.h"

namespace nndyno {

// Files that must lie together, by their paths from `folder`.
struct FileSet {
  Path folder;
  std::vector<std::string> names;
  bool temporary = false;  // the files may be rewritten, and no later run will want them

  auto operator<=>(const FileSet&) const = default;
};

// A path that begins with two slashes is the device's own, and is neither checked nor sent.
inline bool is_on_device(std::string_view path) { return path.starts_with("//"); }

// Whether a part of an option's value names a file or a folder here.
bool names_our_file(const std::string& text);

// All in and below the folder.
FileSet files_in(const Path& folder);

// What a runtime needs of its folder: the libraries and their data in `libraries`, without Python's modules. Of a wheel
// also the libraries that it bundles, and the folder that tells its version.
FileSet runtime_files(const Path& folder, const std::vector<Path>& libraries);

// The folder into which pip put the wheel of those `libraries`, if `folder` is an environment that holds it. Otherwise
// `folder`.
Path wheels_folder(const Path& folder, const Path& libraries);

}  // namespace nndyno

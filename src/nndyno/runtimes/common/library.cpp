#include "nndyno/runtimes/common/library.h"

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/os/libraries.h"
#include "nndyno/os/platform.h"

namespace nndyno::runtimes {
namespace {

namespace fs = std::filesystem;

// A wheel keeps its libraries at most this many folders down, as in onnxruntime/capi.
constexpr int kWheelDepth = 3;

std::vector<Path> children(const Path& folder) {
  std::error_code unreadable;
  std::vector<Path> paths(fs::directory_iterator(folder, unreadable), {});
  std::ranges::sort(paths);
  return paths;
}

// The records of the wheels that `library` may have been unpacked from, nearest first.
std::vector<Path> wheel_records(const Path& library) {
  std::vector<Path> records;
  Path folder = library.parent_path();
  for (int depth = 0; depth < kWheelDepth; ++depth, folder = folder.parent_path()) {
    std::ranges::copy_if(children(folder), std::back_inserter(records),
                         [](const Path& path) { return path.extension() == ".dist-info"; });
  }
  return records;
}

// The loader names only the first version that it misses.
std::optional<std::string> glibc_of_wheel(const Path& library) {
  const std::vector<Path> records = wheel_records(library);
  return records.size() == 1 ? glibc_in_tags(read_system_file(records.front() / "WHEEL")) : std::nullopt;
}

}  // namespace

std::optional<Path> library_below(const Path& folder, std::string_view prefix) {
  std::vector<Path> level{folder};
  for (int depth = 0; depth <= kWheelDepth; ++depth) {
    std::vector<Path> next;
    for (const Path& parent : level) {
      for (const Path& path : children(parent)) {
        const std::string name = path.filename();
        if (name.starts_with(prefix) && is_library(path)) return path;
        next.push_back(path);
      }
    }
    level = std::move(next);
  }
  return std::nullopt;
}

Path find_library(const std::string& location, std::string_view prefix) {
  if (fs::is_regular_file(location)) return fs::absolute(location);
  if (const auto found = library_below(location, prefix)) return fs::absolute(*found);
  throw bad_input("there is no " + std::string(prefix) + " in '" + location + "'");
}

std::optional<std::string> wheel_version(const Path& library, const std::string& distribution) {
  const std::string prefix = distribution + "-";
  for (const Path& record : wheel_records(library)) {
    const std::string name = record.stem();
    if (name.starts_with(prefix)) return name.substr(prefix.size(), name.find('+') - prefix.size());
  }
  return std::nullopt;
}

Library::Library(Path path) : path_(std::move(path)), handle_(load_library(path_)) {
  if (handle_ != nullptr) return;
  std::string cause = load_failure();
  if (const std::string named = path_.string() + ": "; cause.starts_with(named)) cause.erase(0, named.size());
  const auto glibc = cause.find("GLIBC") != std::string::npos ? glibc_of_wheel(path_) : std::nullopt;
  throw Error(ErrorKind::failed,
              "cannot load " + path_.string() + (glibc ? ", whose wheel needs glibc " + *glibc : "") + ": " + cause);
}

void* Library::address(const std::string& name) const { return symbol_in(handle_, name); }

Error Library::lacks(const std::string& name) const {
  return {ErrorKind::unsupported, path_.string() + " lacks " + name + ": it is too old, or another library"};
}

}  // namespace nndyno::runtimes

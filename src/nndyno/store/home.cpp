#include "nndyno/store/home.h"

#include <cstdlib>
#include <thread>

#include "nndyno/os/files.h"

namespace nndyno {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

Path with_home(const std::string& path) {
  const auto home = environment("HOME");
  return home && path.starts_with("~/") ? *home + path.substr(1) : path;
}

Path cache_home() {
  if (const auto home = environment("NNDYNO_HOME")) return std::filesystem::absolute(*home);
  if (const auto cache = environment("XDG_CACHE_HOME")) return std::filesystem::absolute(*cache) / "nndyno";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache/nndyno";
  throw bad_input("there is nowhere to keep downloads: set NNDYNO_HOME or HOME");
}

Descriptor lock_exclusively(const Path& file, const std::string& waiting_for, const Observer& observer) {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error)
    throw bad_input(file.parent_path().string() + ": " + error.message() +
                    "; set NNDYNO_HOME to a folder that you can write");
  Descriptor lock = open_to_write(file, Existing::append);
  if (!lock) throw file_error(file, "open");
  while (!try_lock(lock, file)) {
    observer.progress("waiting for " + waiting_for);
    observer.throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return lock;
}

}  // namespace nndyno

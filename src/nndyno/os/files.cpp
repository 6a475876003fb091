#include "nndyno/os/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nndyno/os/watched_file.h"

namespace nndyno {

Descriptor open_to_read(const Path& path) {
  before_reading(path);
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Descriptor open_to_write(const Path& path, Existing existing) {
  const int mode = existing == Existing::truncate ? O_TRUNC : O_APPEND;
  return Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
}

bool is_readable_file(const Path& path) {
  return ::access(path.c_str(), R_OK) == 0 && std::filesystem::is_regular_file(path);
}

std::optional<std::size_t> read_some(const Descriptor& file, std::span<std::byte> bytes) {
  const ssize_t size = ::read(file.get(), bytes.data(), bytes.size());
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

bool empty_file(const Descriptor& file) { return ::ftruncate(file.get(), 0) == 0; }

bool try_lock(const Descriptor& file, const Path& path) {
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw file_error(path, "lock");
  return false;
}

void wait_for_shared_lock(const Descriptor& file) { ::flock(file.get(), LOCK_SH); }

bool flush_file(const Descriptor& file) { return ::fsync(file.get()) == 0; }

void flush_file_system(const Path& folder) { ::syscall(SYS_syncfs, open_to_read(folder).get()); }

}  // namespace nndyno

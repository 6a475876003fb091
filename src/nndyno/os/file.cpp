#include "nndyno/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "nndyno/core/text.h"
#include "nndyno/os/files.h"
#include "nndyno/os/watched_file.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

// A pipe or a device, such as /dev/stdout, is written in place: a rename would replace it.
bool is_stream(const Path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

Path behind_links(const Path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  Path last = fs::absolute(path, error);
  // weakly_canonical stops at a link to a file that is yet to be written.
  for (int i = 0; i < kMostLinks && fs::is_symlink(last, error) && !fs::exists(last, error); ++i)
    last = last.parent_path() / fs::read_symlink(last, error);
  Path real = fs::weakly_canonical(last, error);
  return error ? path : real;
}

Error file_error(const Path& path, std::string_view action) {
  const int cause = errno;
  const std::string message = path.string() + ": cannot " + std::string(action) + ": " + std::strerror(cause);
  if (cause == ENOSPC || cause == EDQUOT)
    return {ErrorKind::failed, message + "; the disk is full, so make room on it"};
  if (cause == EFBIG) return {ErrorKind::failed, message + "; raise `ulimit -f`, or write to another disk"};
  return bad_input(message);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

FileBytes::FileBytes(const Path& path, Access access) {
  before_reading(path);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) throw file_error(path, "open");
  if (!S_ISREG(status.st_mode)) throw bad_input(path.string() + " is not a regular file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  if (constexpr std::size_t kWorthMapping = 32 << 10; access == Access::quickest && size < kWorthMapping) {
    bytes_ = small_ = Bytes(size);
    if (!read_exactly(file.get(), bytes_)) throw file_error(path, "read");
    return;
  }
  mapped_ = access != Access::copy;
  void* start = mapped_ ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0)
                        : ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw file_error(path, "map");
  bytes_ = {static_cast<std::byte*>(start), size};
  if (access == Access::copy && !read_exactly(file.get(), bytes_)) {
    ::munmap(start, size);
    throw file_error(path, "read");
  }
}

FileBytes::~FileBytes() {
  if (bytes_.size() > small_.size()) ::munmap(bytes_.data(), bytes_.size());
}

void FileBytes::release_pages(std::size_t first, std::size_t count) const {
  if (mapped_ && first < bytes_.size())
    ::madvise(&bytes_[first], std::min(count, bytes_.size() - first), MADV_DONTNEED);
}

std::string read_system_file(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; file && (size = ::read(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  return std::string(trim(text));
}

bool read_exactly(int fd, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::read(fd, bytes.data(), bytes.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return false;
    bytes = bytes.subspan(size);
  }
  return true;
}

bool write_all(int fd, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(fd, bytes.data(), bytes.size());
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return false;
    bytes = bytes.subspan(size);
  }
  return true;
}

void write_file(const Path& path, ByteView bytes) {
  if (is_stream(path)) {
    const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream || !write_all(stream.get(), bytes)) throw file_error(path, "write");
    return;
  }
  const Path real = behind_links(path);
  const Path partial = real.parent_path() / (".nndyno-" + std::to_string(::syscall(SYS_gettid)) + ".part");
  const Descriptor file(::open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), bytes) || ::rename(partial.c_str(), real.c_str()) != 0) {
    const int cause = errno;
    ::unlink(partial.c_str());
    errno = cause;
    throw file_error(path, "write");
  }
}

void write_file(const Path& path, std::string_view text) { write_file(path, std::as_bytes(std::span(text))); }

void check_writable(const Path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw bad_input(path.string() + " is a folder; name a file to write");
  const Path checked = is_stream(path) ? path : behind_links(path).parent_path() / ".";
  if (::access(checked.c_str(), W_OK) != 0) throw file_error(path, "write");
}

TemporaryDirectory::TemporaryDirectory(const Path& parent) {
  std::string name = parent / "nndyno-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw file_error(parent, "make a temporary folder");
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace nndyno

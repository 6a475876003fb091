#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "nndyno/core/error.h"
#include "nndyno/core/tensor.h"

namespace nndyno {

using Path = std::filesystem::path;

// "PATH: cannot ACTION: what errno says"
Error file_error(const Path& path, std::string_view action);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// A regular file's bytes, read-only. With `map` or `copy` they are aligned to a page.
class FileBytes {
 public:
  enum class Access { quickest, map, copy };

  explicit FileBytes(const Path& path, Access access = Access::quickest);
  FileBytes(FileBytes&& other) noexcept
      : bytes_(std::exchange(other.bytes_, {})), small_(std::move(other.small_)), mapped_(other.mapped_) {}
  ~FileBytes();

  ByteView bytes() const { return bytes_; }
  // Never null, since parsers give it to memcpy.
  std::string_view text() const {
    return {bytes_.empty() ? "" : reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

  // If the file is mapped, these bytes no longer count as our memory, and are read again when they are used. `first`
  // begins a page.
  void release_pages(std::size_t first = 0, std::size_t count = SIZE_MAX) const;

 private:
  std::span<std::byte> bytes_;
  Bytes small_;  // holds them, if they are too few for pages of their own
  bool mapped_ = false;
};

// The trimmed text of a file in /proc or /sys; empty where the system lacks it.
std::string read_system_file(const Path& path);

// These return false when the file or pipe ended or failed first.
[[nodiscard]] bool read_exactly(int fd, std::span<std::byte> bytes);
[[nodiscard]] bool write_all(int fd, ByteView bytes);

// Writes by rename, so that a reader sees the old file or the whole new one.
void write_file(const Path& path, ByteView bytes);
void write_file(const Path& path, std::string_view text);

// Throws if write_file would, and changes nothing.
void check_writable(const Path& path);

// A new folder that is removed with its contents.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const Path& parent = std::filesystem::temp_directory_path());
  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryDirectory();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace nndyno

// Files by descriptor, besides those in core/file.h. A call that fails leaves its cause in errno.
#pragma once

#include "nndyno/os/file.h"

namespace nndyno {

enum class Existing { truncate, append };

// A file or a folder.
Descriptor open_to_read(const Path& path);
Descriptor open_to_write(const Path& path, Existing existing);
bool is_readable_file(const Path& path);
// The file that write_file replaces, which need not exist yet.
Path behind_links(const Path& path);

// How many bytes it read, which is 0 at the end. Absent on failure.
std::optional<std::size_t> read_some(const Descriptor& file, std::span<std::byte> bytes);
[[nodiscard]] bool empty_file(const Descriptor& file);

// Each lock ends with the descriptor, or with the process. The first is false if another holds it.
[[nodiscard]] bool try_lock(const Descriptor& file, const Path& path);
void wait_for_shared_lock(const Descriptor& file);

[[nodiscard]] bool flush_file(const Descriptor& file);
// All that was written to the file system that holds this folder.
void flush_file_system(const Path& folder);

}  // namespace nndyno

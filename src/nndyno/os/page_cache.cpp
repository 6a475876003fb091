#include "nndyno/os/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "nndyno/os/files.h"

namespace nndyno {

double evict_files(std::span<const std::string> paths) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::size_t all = 0;
  std::size_t cached = 0;
  for (const std::string& path : paths) {
    const Descriptor file = open_to_read(path);
    if (!file) throw file_error(path, "read");
    ::fdatasync(file.get());  // pages that are yet to be written would stay
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);

    const FileBytes mapped(path, FileBytes::Access::map);
    const ByteView bytes = mapped.bytes();
    std::vector<unsigned char> pages((bytes.size() + page - 1) / page);
    if (::mincore(const_cast<std::byte*>(bytes.data()), bytes.size(), pages.data()) != 0) std::ranges::fill(pages, 1);
    all += pages.size();
    cached += std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; });
  }
  return all == 0 ? 0 : static_cast<double>(cached) / static_cast<double>(all);
}

}  // namespace nndyno

#pragma once

#include <memory>

#include "nndyno/os/file.h"

struct zip;

namespace nndyno {

class ZipFile {
 public:
  static constexpr std::uint64_t kMostEntryBytes = 1ULL << 32;

  explicit ZipFile(const Path& path);

  std::vector<std::string> file_names() const;
  std::uint64_t stated_size(const std::string& name) const;
  Bytes read(const std::string& name) const;
  void extract(const Path& folder) const;

 private:
  Path path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

// Whether a relative path stays below the folder that it is joined to.
bool stays_inside(const Path& relative);

}  // namespace nndyno

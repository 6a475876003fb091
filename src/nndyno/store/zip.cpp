#include "nndyno/store/zip.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>

namespace nndyno {

bool stays_inside(const Path& relative) {
  return relative.is_relative() && std::ranges::none_of(relative, [](const Path& part) { return part == ".."; });
}

ZipFile::ZipFile(const Path& path) : path_(path), archive_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
  if (!archive_) throw bad_input(path.string() + " is not a whole zip archive");
}

std::vector<std::string> ZipFile::file_names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* name = zip_get_name(archive_.get(), i, 0);
    if (name != nullptr && !std::string_view(name).ends_with('/')) names.emplace_back(name);
  }
  return names;
}

std::uint64_t ZipFile::stated_size(const std::string& name) const {
  zip_stat_t status{};
  return zip_stat(archive_.get(), name.c_str(), 0, &status) == 0 ? status.size : 0;
}

Bytes ZipFile::read(const std::string& name) const {
  const auto unreadable = [&](std::string_view cause) {
    return bad_input(fmt::format("{}: cannot read {}: {}", path_.string(), name, cause));
  };
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose);
  zip_stat_t status{};
  if (!file || zip_stat(archive_.get(), name.c_str(), 0, &status) != 0) throw unreadable(zip_strerror(archive_.get()));
  if (status.size > kMostEntryBytes) throw unreadable("it is larger than 4 GiB");
  // The stated size is not trusted with memory, and only a read past the end checks the CRC.
  Bytes bytes;
  Bytes block(1 << 16);
  for (zip_int64_t size = 0; (size = zip_fread(file.get(), block.data(), block.size())) != 0;) {
    if (size < 0) throw unreadable(zip_file_strerror(file.get()));
    if (bytes.size() + size > status.size) throw unreadable("it is larger than the archive says");
    bytes.insert(bytes.end(), block.begin(), block.begin() + size);
  }
  return bytes;
}

void ZipFile::extract(const Path& folder) const {
  for (const std::string& name : file_names()) {
    if (!stays_inside(name)) throw bad_input(fmt::format("{}: {} points outside the archive", path_.string(), name));
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, read(name));
  }
}

}  // namespace nndyno

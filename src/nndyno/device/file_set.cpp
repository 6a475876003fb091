#include "nndyno/device/file_set.h"

#include <algorithm>
#include <array>

namespace nndyno {
namespace {

bool is_needed_to_run(const Path& file) {
  constexpr std::array kData{".json", ".xml", ".bin"};  // such as OpenVINO's list of plug-ins, and its GPU's tuning
  constexpr std::array kPythonMarks{".cpython-", ".abi3.", "pywrap", "pybind"};
  const std::string name = file.filename();
  return (is_library(file) || std::ranges::count(kData, file.extension()) > 0) &&
         std::ranges::none_of(kPythonMarks, [&](const char* mark) { return name.find(mark) != std::string::npos; });
}

template <class Wanted>
FileSet files_where(const Path& folder, Wanted wanted) {
  FileSet file_set{folder};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied)) {
    if (entry.is_regular_file() && wanted(entry.path()))
      file_set.names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(file_set.names);
  return file_set;
}

}  // namespace

bool names_our_file(const std::string& text) {
  // A plain word, as in method=forward, is never a path, whatever lies in the working folder.
  if (is_on_device(text) || text.find_first_of("/.") == std::string::npos) return false;
  std::error_code absent;
  return std::filesystem::is_regular_file(text, absent) || std::filesystem::is_directory(text, absent);
}

FileSet files_in(const Path& folder) {
  return files_where(folder, [](const Path&) { return true; });
}

FileSet runtime_files(const Path& folder, const std::vector<Path>& libraries) {
  return files_where(folder, [&](const Path& file) {
    const Path parent = file.parent_path();
    if (parent.extension() == ".dist-info") return file.filename() == "WHEEL";
    return (std::ranges::count(libraries, parent) > 0 || parent.extension() == ".libs") && is_needed_to_run(file);
  });
}

Path wheels_folder(const Path& folder, const Path& libraries) {
  for (Path place = libraries; place != folder && place.has_relative_path(); place = place.parent_path()) {
    if (place.filename() == "site-packages" || place.filename() == "dist-packages") return place;
  }
  return folder;
}

}  // namespace nndyno

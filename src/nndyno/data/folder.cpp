#include "nndyno/data/folder.h"

namespace nndyno {

void claim_folder(const Path& folder) {
  const Path mark = folder / ".nndyno";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw bad_input(folder.string() + ": cannot make the folder: " + error.message());
  if (!std::filesystem::is_empty(folder) && !std::filesystem::exists(mark)) {
    throw bad_input(folder.string() + " holds files that nndyno did not write; name a new or an empty folder");
  }
  write_file(mark, "nndyno wrote this folder, and may write over the files that it put here.\n");
}

std::string safe_name(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  std::string safe(name.substr(0, kLongest));
  for (char& c : safe) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-' && c != '=') c = '_';
  }
  return safe.empty() || safe.front() == '.' || safe.front() == '-' ? "_" + safe : safe;
}

}  // namespace nndyno

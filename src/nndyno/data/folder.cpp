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

}  // namespace nndyno

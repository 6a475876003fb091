#include "nndyno/store/folder.h"

#include <algorithm>
#include <cerrno>

#include "nndyno/store/sha256.h"

namespace nndyno {

bool is_claimed(const Path& folder) { return std::filesystem::exists(folder / ".nndyno"); }

void claim_folder(const Path& folder) {
  const Path mark = folder / ".nndyno";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  errno = error.value();
  if (error) throw file_error(folder, "make the folder");
  if (!std::filesystem::is_empty(folder) && !is_claimed(folder)) {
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

std::string distinct_name(std::string_view name) {
  constexpr std::size_t kDigits = 12;
  const std::string safe = safe_name(name);
  return safe == name ? safe : safe + "+" + sha256_of_text(name).substr(0, kDigits);
}

std::string distinct_place_name(std::string_view place) {
  std::string plain(place);
  const std::size_t options = place.find(',');
  const std::size_t colon = place.substr(0, options).find(':');
  const std::size_t at = place.substr(0, std::min(options, colon)).find('@');
  for (const std::size_t mark : {colon, at}) {
    if (mark != std::string_view::npos) plain[mark] = '_';
  }
  std::ranges::replace(plain, ',', '_');
  return safe_name(place) == plain ? plain : distinct_name(place);
}

}  // namespace nndyno

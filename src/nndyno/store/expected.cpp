#include "nndyno/store/expected.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/store/sha256.h"

namespace nndyno {

bool is_web_page(const Path& file) {
  const std::string head = lowercase(FileBytes(file).text().substr(0, 1024));
  const auto has = [&](std::string_view part) { return head.find(part) != std::string::npos; };
  return !has(std::string_view("\0", 1)) && (has("<!doctype html") || has("<html"));
}

std::optional<std::string> flaw_in(const Path& file, const Expected& expected) {
  const std::uint64_t size = std::filesystem::file_size(file);
  const bool whole = size == expected.size.value_or(size);
  const bool is_sha256 = expected.hash.size() == 64;
  if (whole && !expected.hash.empty() && (is_sha256 ? sha256_of(file) : git_hash_of(file)) == expected.hash) {
    return std::nullopt;
  }
  if (is_web_page(file)) return "is a web page, such as a proxy sends";
  if (!whole) return fmt::format("has {} bytes, not {}", size, *expected.size);
  if (!expected.hash.empty()) return is_sha256 ? "has the wrong SHA-256" : "has the wrong Git hash";
  return std::nullopt;
}

}  // namespace nndyno

#pragma once

#include <optional>

#include "nndyno/os/file.h"

namespace nndyno {

// What a server says of a file.
struct Expected {
  std::string hash;  // SHA-256, or the SHA-1 that Git gives the file; empty if it gives none
  std::optional<std::uint64_t> size;
};

// What proxies and captive portals send in a file's place.
bool is_web_page(const Path& file);

// How `file` differs, in words that follow "it".
std::optional<std::string> flaw_in(const Path& file, const Expected& expected);

}  // namespace nndyno

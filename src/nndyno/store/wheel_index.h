#pragma once

#include <string>
#include <vector>

#include "nndyno/os/platform.h"

namespace nndyno {

struct Wheel {
  std::string file_name;
  std::string version;
  std::string link;
  std::string sha256;  // empty if the index gives none
  bool yanked = false;
};

// Whether `text` is numbers with dots between, as a final release's version is.
bool is_version(std::string_view text);

// "1.24" matches 1.24 and 1.24.2, but not 1.240.
bool version_matches(const std::string& version, const std::string& wanted);
bool version_less(const std::string& a, const std::string& b);

// The wheels of final releases for one platform on a package's index page (PEP 503), oldest first.
// Yanked ones are left out, unless their version is exactly `pinned` (PEP 592).
std::vector<Wheel> wheels_on_page(std::string_view html, const Platform& platform, const std::string& pinned = "");

}  // namespace nndyno

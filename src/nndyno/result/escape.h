#pragma once

#include <string>

namespace nndyno {

// Writes as a JSON escape each character beyond ASCII that steers a terminal or the direction of text, or that XML
// forbids.
std::string escape_unicode_controls(std::string_view utf8);

}  // namespace nndyno

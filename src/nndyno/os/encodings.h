#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nndyno {

// From "UTF-16", which is read as its byte order mark says, or from "UTF-32LE". Absent if the text is damaged.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding);

}  // namespace nndyno

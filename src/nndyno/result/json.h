#pragma once

#include <string>
#include <vector>

#include "nndyno/os/file.h"
#include "nndyno/result/document.h"

namespace nndyno {

// With each folder replaced by the .json files in it, of which it must have some.
std::vector<Path> result_files(const std::vector<std::string>& paths);

// With U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(const std::string& text);

// In quotes, as JSON and Python read it.
std::string json_string(const std::string& text);

}  // namespace nndyno

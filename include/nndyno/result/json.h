#pragma once

#include "nndyno/core/file.h"
#include "nndyno/core/internal.h"
#include "nndyno/result/document.h"

namespace nndyno {

std::string to_json(const Document& document);
std::string to_compact_json(const Document& document);

// Errors name the file.
Document read_document(const Path& file);

// With each folder replaced by the .json files in it, of which it must have some.
std::vector<Path> result_files(const std::vector<std::string>& paths);

// With U+FFFD for each byte that is not UTF-8.
NNDYNO_INTERNAL std::string valid_utf8(const std::string& text);

}  // namespace nndyno

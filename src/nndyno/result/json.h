#pragma once

#include "nndyno/core/file.h"
#include "nndyno/result/document.h"

namespace nndyno {

std::string to_json(const Document& document);
Document read_document(const Path& file);

// With U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(const std::string& text);

}  // namespace nndyno

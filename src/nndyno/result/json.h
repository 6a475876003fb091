#pragma once

#include "nndyno/core/file.h"
#include "nndyno/result/document.h"

namespace nndyno {

std::string to_json(const Document& document);
Document read_document(const Path& file);

}  // namespace nndyno

#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Throws bad_input if a document that was read lacks what its command always writes, or points outside itself.
void check_document(const Document& document);

}  // namespace nndyno

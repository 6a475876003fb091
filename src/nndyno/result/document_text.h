// A document's JSON with no tree in between, since the timings of many results run to millions of numbers.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// As json_text() or compact_json() would give it, and if it is indented, with the keys that are there even when null.
std::string document_text(const Document& document, bool indented);

// Absent for any text that is not just as we write it. The careful reader then takes it, or says what is wrong.
std::optional<Document> read_plain_document(std::string_view text);

}  // namespace nndyno

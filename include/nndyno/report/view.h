#pragma once

#include "nndyno/report/page.h"
#include "nndyno/result/document.h"

namespace nndyno {

bool can_show(const std::string& command);

// What a reader should see first: a line or a few, and perhaps a table. Some of it is also in the page.
Page answer_of(const Document& document);

// The document for people, as its command shows it.
Page page_of(const Document& document);

// The document for spreadsheets: figures in full, with their units in the titles.
Table table_of(const Document& document);

}  // namespace nndyno

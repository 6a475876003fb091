// What --energy adds to a command's page and to its CSV. Each adds nothing to a document that has no energy.
#pragma once

#include "nndyno/report/views/parts.h"

namespace nndyno {

using Labeller = std::function<std::string(const Result&)>;

// With a line on what the source covers.
void add_energy_table(Page& page, const Document& document, Column label_column, const Labeller& label_of);
void add_energy_source(Page& page, const Document& document);
void add_energy_verdicts(Page& page, const Document& document, const Labeller& label_of);

// The table must have a row for each result, and no other.
void add_energy_columns(Table& table, const Document& document);

}  // namespace nndyno

// Tables' columns, from the table of figures.
#pragma once

#include "nndyno/report/views/parts.h"
#include "nndyno/result/figures.h"

namespace nndyno {

using Figures = std::vector<const Figure*>;

// Those of the section that this document's tables have.
Figures figures_in(Section section, const Document& document);

// For people. Without `unit`, a time gets the one that suits it.
std::string value_text(const Figure& figure, std::optional<double> value, const TimeUnit* unit = nullptr);
void add_titles(Table& table, const Figures& figures);
void add_values(std::vector<std::string>& row, const Figures& figures, const Result& result, const TimeUnit& unit);

// Adds the precision in force after the first `labels` columns, if it differs among the results of the rows.
void add_precision_column(Table& table, const std::vector<const Result*>& results, std::ptrdiff_t labels = 1);

// For CSV. The table must have a row for each of the results, and no other.
void add_exact_columns(Table& table, const Figures& figures, const std::vector<Result>& results);

// What ends a row of CSV: the runtime's version, the shapes of the first sample's inputs and outputs, and the
// precision. It takes the result of each row, or the results of a table that has a row for each.
void add_origin_columns(Table& table, const std::vector<const Result*>& results);
void add_origin_columns(Table& table, const std::vector<Result>& results);

}  // namespace nndyno

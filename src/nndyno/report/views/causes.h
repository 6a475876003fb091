// Why one result's time is not its baseline's, in words.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// The sentences that follow the verdict on a result that has an explanation.
std::string main_cause_text(const Result& result);

// Every cause, what is left, and the whole difference.
Table causes_table(const Document& document, const Result& result);

// The layers behind each cause.
void add_cause_details(Page& page, const Result& result);

// For a gate: a line for each result that has an explanation.
void add_cause_lines(Page& page, const Document& document);

}  // namespace nndyno

// What the views of bench and generate have in common.
#pragma once

#include "nndyno/report/views/energy.h"

namespace nndyno {

inline constexpr std::size_t kMostVerdictLines = 6;  // beyond that the table says it better

// What tells a result from the others.
std::string label_of(const Document& document, const Result& result);
Labeller labeller_of(const Document& document);
Column label_column(const Document& document);
Line heading(const Document& document, const TimeUnit& unit);
// ", on 1 of 16 cores". Empty for a result on an accelerator, or with several requests at once.
std::string cores_text(const Document& document, const Result& result);
// The same of a baseline that an accelerator is compared with, as ", with the latter on 1 of 16 cores".
std::string baseline_cores_text(const Document& document, const Result& result, const Result& baseline);
std::string span_text(std::optional<double> low, std::optional<double> high,
                      const std::function<std::string(double)>& text);
Line verdict_line(const Document& document, const Result& result);
// A line for each comparison. Of many, it counts the verdicts and gives the largest gains and losses.
void add_verdicts(Page& page, const Document& document, const std::function<void(const Result&)>& add_verdict);
// Whether a doubt voids a comparison on time, so that no result can be called the fastest.
bool any_void(const Document& document);
// "Runtimes: onnxruntime 1.23.0, openvino 2026.1."
void add_versions(Page& page, const Document& document);
Line stop_line(const Document& document);
std::vector<std::string> identity_cells(const Result& result);
// The table must have a row for each result.
void add_column(Table& table, const Document& document, Column column,
                const std::function<std::string(const Result&)>& cell_of);
void add_comparison_columns(Table& table, const Document& document);
void add_sweep_columns(Table& table, const Document& document);

}  // namespace nndyno

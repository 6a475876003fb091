// The parts of each command's Outline, and its table for CSV, in a file named after it.
#pragma once

#include <functional>

#include "nndyno/report/outline.h"

namespace nndyno {

// Each brief is the outline of the short page, whose details are only what must not be hidden.
Outline bench_brief(const Document& document);
Outline compare_brief(const Document& document);
Outline diff_brief(const Document& document);
Outline dump_brief(const Document& document);
Outline eval_brief(const Document& document);
Outline generate_brief(const Document& document);
Outline profile_brief(const Document& document);
Outline stress_brief(const Document& document);
Outline suite_brief(const Document& document);
Outline support_brief(const Document& document);
Outline tune_brief(const Document& document);  // in tune_brief.cpp

Page bench_answer(const Document& document);
Page bench_summary(const Document& document);
Page bench_details(const Document& document);
Table bench_table(const Document& document);
// With a row for each result, for a table that goes on from there.
Table bench_columns(const Document& document);

// For a document of `bench`, `generate` or `eval`: what its gate found, which is empty if it had none.
Page gate_answer(const Document& document);
Page gate_summary(const Document& document);
// Names the models that --against found unchanged, new, deleted or replaced.
void add_presences(Page& page, const Document& document);

// The parts of compare's page that the gate's has too. Every result must have a change.
void add_change_tallies(Page& page, const Document& document);
void add_change_tables(Page& page, const Document& document);
// For the short page: every figure's changes in one table, and a line on what else differs.
Page brief_changes(const Document& document);
Page first_void_change(const Document& document);  // a line, or none
// Whether a figure was measured beyond its limit, but is too uncertain to fail.
bool any_unsettled(const Document& document);

Page compare_answer(const Document& document);
Page compare_summary(const Document& document);
Page compare_details(const Document& document);
Table compare_table(const Document& document);

Page diff_answer(const Document& document);
Page diff_summary(const Document& document);
Page diff_details(const Document& document);
Table diff_table(const Document& document);

Page dump_answer(const Document& document);
Page dump_details(const Document& document);
Table dump_table(const Document& document);

Page eval_answer(const Document& document);
Page eval_summary(const Document& document);
Page eval_details(const Document& document);
Table eval_table(const Document& document);

// In language.cpp.
Page generate_answer(const Document& document);
Page generate_summary(const Document& document);
Page generate_details(const Document& document);
Table generate_table(const Document& document);
Page lm_answer(const Document& document);
Page lm_summary(const Document& document);

Page inspect_answer(const Document& document);
Page inspect_details(const Document& document);
Table inspect_table(const Document& document);

Page profile_answer(const Document& document);
Page profile_summary(const Document& document);
Page profile_details(const Document& document);
Table profile_table(const Document& document);

Page suite_answer(const Document& document);
Page suite_summary(const Document& document);
Page suite_details(const Document& document);
Table suite_table(const Document& document);

Page stress_answer(const Document& document);
Page stress_summary(const Document& document);
Page stress_details(const Document& document);
Table stress_table(const Document& document);

Page tune_answer(const Document& document);
Page tune_summary(const Document& document);
Page tune_short_summary(const Document& document);
Page tune_details(const Document& document);
Table tune_table(const Document& document);

Page support_answer(const Document& document);
Page support_summary(const Document& document);
Page support_details(const Document& document);
Table support_table(const Document& document);
Page accelerators_details(const Document& document);
Table accelerators_table(const Document& document);

Page devices_details(const Document& document);
Table devices_table(const Document& document);
Page devices_answer(const Document& document);

// For a document of several devices, from its command's own.
Page each_device_in_turn(const Document& document, const std::function<Page(const Document&)>& page_of_one);
Page medians_by_device(const Document& document);
Table table_by_device(const Document& document, Table (*table_of_one)(const Document&));

Page runtimes_details(const Document& document);
Table runtimes_table(const Document& document);

}  // namespace nndyno

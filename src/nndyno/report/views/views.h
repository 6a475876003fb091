// Each command's answer, page and table, in a file named after it.
#pragma once

#include "nndyno/report/view.h"

namespace nndyno {

Page bench_answer(const Document& document);
Page bench_page(const Document& document);
Table bench_table(const Document& document);

// For a document of `bench` or `generate`: what its gate found, and then that with the tables. Empty if it had none.
Page gate_answer(const Document& document);
Page gate_page(const Document& document);

// The parts of compare's page that the gate's has too. Every result must have a change.
void add_change_tallies(Page& page, const Document& document);
void add_change_tables(Page& page, const Document& document);
bool any_in_doubt(const Document& document);

Page compare_answer(const Document& document);
Page compare_page(const Document& document);
Table compare_table(const Document& document);

Page diff_answer(const Document& document);
Page diff_page(const Document& document);
Table diff_table(const Document& document);

Page dump_page(const Document& document);
Table dump_table(const Document& document);

Page eval_answer(const Document& document);
Page eval_page(const Document& document);
Table eval_table(const Document& document);

// In language.cpp.
Page generate_answer(const Document& document);
Page generate_page(const Document& document);
Table generate_table(const Document& document);
Page lm_answer(const Document& document);
Page lm_page(const Document& document);

Page inspect_page(const Document& document);
Table inspect_table(const Document& document);

Page profile_answer(const Document& document);
Page profile_page(const Document& document);
Table profile_table(const Document& document);

Page suite_answer(const Document& document);
Page suite_page(const Document& document);
Table suite_table(const Document& document);

Page stress_answer(const Document& document);
Page stress_page(const Document& document);
Table stress_table(const Document& document);

Page tune_answer(const Document& document);
Page tune_page(const Document& document);
Table tune_table(const Document& document);

Page support_answer(const Document& document);
Page support_page(const Document& document);
Table support_table(const Document& document);
Page accelerators_page(const Document& document);
Table accelerators_table(const Document& document);

Page devices_page(const Document& document);
Table devices_table(const Document& document);
Page devices_answer(const Document& document);

// For a document of several devices, from its command's own.
Page each_device_in_turn(const Document& document, Page (*page_of_one)(const Document&));
Page page_by_device(const Document& document, Page (*page_of_one)(const Document&));
Table table_by_device(const Document& document, Table (*table_of_one)(const Document&));

Page runtimes_page(const Document& document);
Table runtimes_table(const Document& document);

}  // namespace nndyno

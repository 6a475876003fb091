#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

Table dumps(const Document& document, const char* size_title, std::string (*size_text)(std::int64_t)) {
  Table table{{{"model"}, {"target"}, {"layers", true}, {"runs", true}, {size_title, true}, {"folder"}}};
  for (const Result& result : document.results) {
    if (!result.dump) continue;
    const auto& [folder, layers, runs, bytes] = *result.dump;
    table.rows.push_back(
        {result.name, result.target, std::to_string(layers), std::to_string(runs), size_text(bytes), folder});
  }
  return table;
}

}  // namespace

Page dump_answer(const Document& document) {
  Page page = failure_lines(document);
  for (const Result& result : document.results) {
    if (result.dump)
      page.emplace_back(Line{"Saved " + count_text(result.dump->layers, "layer") + " of " + subject_of(result)});
  }
  return page;
}

Outline dump_brief(const Document& document) {
  Outline brief{dump_answer(document), {}, brief_problems(document)};
  if (Table table = dumps(document, "size", bytes_text); !table.rows.empty()) brief.summary = {table};
  return brief;
}

Page dump_details(const Document& document) {
  Page page;
  if (Table table = dumps(document, "size", bytes_text); !table.rows.empty()) page.emplace_back(std::move(table));
  add_sample_lines(page, document);
  add_problems(page, document);
  return page;
}

Table dump_table(const Document& document) {
  Table table = dumps(document, "bytes", [](std::int64_t bytes) { return std::to_string(bytes); });
  std::vector<const Result*> origins;
  for (const Result& result : document.results) {
    if (result.dump) origins.push_back(&result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

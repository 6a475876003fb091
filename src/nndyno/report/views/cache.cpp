#include "nndyno/report/views/columns.h"

namespace nndyno {

void add_cache_table(Page& page, const Document& document) {
  const Figures figures = figures_in(Section::cache, document);
  Table table{{{"compile, ms"}}};
  add_titles(table, figures);
  table.columns.insert(table.columns.end(), {{"times", true}, {"cache", true}, {"outputs"}});
  for (const Result& result : document.results) {
    if (!result.cache) continue;
    const CacheRecord& cache = *result.cache;
    const char* outputs = !cache.same_outputs ? "not compared" : *cache.same_outputs ? "same" : "differ";
    auto& row = table.rows.emplace_back(1, subject_of(result));
    add_values(row, figures, result, {"ms", 1e6});
    row.insert(row.end(),
               {std::to_string(cache.without_ns.size()), cache.unavailable ? "-" : bytes_text(cache.size_bytes),
                cache.unavailable.value_or(outputs)});
  }
  if (!table.rows.empty()) page.emplace_back(std::move(table));
}

}  // namespace nndyno

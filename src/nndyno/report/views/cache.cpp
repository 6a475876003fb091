#include <algorithm>

#include "nndyno/report/views/parts.h"

namespace nndyno {
namespace {

std::optional<double> median_of(const std::vector<Duration>& times) {
  return times.empty() ? std::nullopt : std::optional(median_ns(times));
}

}  // namespace

void add_cache_table(Page& page, const Document& document) {
  const TimeUnit unit{"ms", 1e6};
  Table table{{{"compile, ms"},
               {"no cache", true},
               {"saving", true},
               {"from cache", true},
               {"times", true},
               {"cache", true},
               {"outputs"}}};
  for (const Result& result : document.results) {
    if (!result.cache) continue;
    const CacheRecord& cache = *result.cache;
    const char* outputs = !cache.same_outputs ? "not compared" : *cache.same_outputs ? "same" : "differ";
    table.rows.push_back({subject_of(result), unit(median_of(cache.without_ns)), unit(median_of(cache.saving_ns)),
                          unit(median_of(cache.cached_ns)), std::to_string(cache.without_ns.size()),
                          cache.unavailable ? "-" : bytes_text(cache.size_bytes), cache.unavailable.value_or(outputs)});
  }
  if (!table.rows.empty()) page.emplace_back(std::move(table));
}

void add_cache_columns(Table& table, const Document& document) {
  if (std::ranges::none_of(document.results, [](const Result& result) { return result.cache.has_value(); })) return;
  for (const char* title : {"compile_without_cache_ns", "compile_saving_ns", "compile_cached_ns", "cache_bytes"})
    table.columns.push_back({title, true});
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const auto& cache = document.results[i].cache;
    if (!cache) continue;
    for (const auto* times : {&cache->without_ns, &cache->saving_ns, &cache->cached_ns})
      table.rows[i].push_back(exact_text(median_of(*times)));
    table.rows[i].push_back(std::to_string(cache->size_bytes));
  }
}

}  // namespace nndyno

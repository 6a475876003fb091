#include "nndyno/report/views/sustained.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/timed.h"

namespace nndyno {
namespace {

std::vector<const Result*> sustained_to_the_end(const Document& document) {
  std::vector<const Result*> results;
  for (const Result& result : document.results) {
    if (result.sustained && result.sustained->start_ns && result.sustained->end_ns) results.push_back(&result);
  }
  return results;
}

Line course_line(const Document& document, const Result& result) {
  const Sustained& run = *result.sustained;
  std::string text = fmt::format("{} starts at {} and ", label_of(document, result), duration_text(*run.start_ns));
  text += run.settled ? "settles at " + duration_text(*run.end_ns)
                      : fmt::format("has not settled after {}", duration_text(run.duration_ns));
  if (run.fell_at_ns) text += "; it fell after " + duration_text(*run.fell_at_ns);
  if (run.fell_at_c) text += fmt::format(", at {:.0f} °C", *run.fell_at_c);
  return {text, run.settled ? Tone::plain : Tone::warning};
}

}  // namespace

bool any_sustained(const Document& document) {
  return std::ranges::any_of(document.results, [](const Result& result) { return result.sustained.has_value(); });
}

void add_courses(Page& page, const Document& document) {
  std::vector<const Result*> results = sustained_to_the_end(document);
  std::ranges::stable_sort(results, {}, [](const Result* one) { return *one->sustained->end_ns + copy_time(*one); });
  results.resize(std::min(results.size(), kMostVerdictLines));
  for (const Result* result : results) page.emplace_back(course_line(document, *result));
}

Table sustained_table(const Document& document, const TimeUnit& unit) {
  const std::vector<const Result*> results = sustained_to_the_end(document);
  const Figures figures = figures_in(Section::sustained, document);
  const bool compared = std::ranges::any_of(results, [](const Result* one) { return one->comparison.has_value(); });
  Table table{{label_column(document)}};
  add_titles(table, figures);
  table.columns.insert(table.columns.end(), {{"fell after", true}, {"°C", true}});
  if (compared) table.columns.insert(table.columns.end(), {{"speed", true}, {"verdict"}});
  for (const Result* result : results) {
    const Sustained& run = *result->sustained;
    auto& row = table.rows.emplace_back(1, label_of(document, *result));
    add_values(row, figures, *result, unit);
    row.push_back(run.fell_at_ns ? duration_text(*run.fell_at_ns) : "-");
    row.push_back(span_text(run.start_temperature_c, run.end_temperature_c,
                            [](double celsius) { return fmt::format("{:.0f}", celsius); }));
    if (const auto& speed = result->comparison) {
      row.insert(row.end(), {speed_cells(Ratio::of(*speed)).front(), verdict_word(*speed, speed->verdict)});
    } else if (compared) {
      row.insert(row.end(), {"", "baseline"});
    }
  }
  return table;
}

}  // namespace nndyno

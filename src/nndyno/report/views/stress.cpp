#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

std::string outcome_of(const Result& result) {
  return result.status == Status::ok ? "passed" : std::string(name_of(result.status));
}

std::string rate_text(std::optional<double> rate) { return rate ? figure_text(*rate) : "-"; }
std::string latency_text(std::optional<double> time_ns) { return time_ns ? duration_text(*time_ns) : "-"; }

Table outcomes_of(const Document& document) {
  Table table{{{"model"},
               {"target"},
               {"scenario"},
               outcome_column("outcome"),
               {"iterations", true},
               {"checked", true},
               {"per second", true},
               {"latency", true},
               {"memory", true},
               {"note"}}};
  for (const Result& result : document.results) {
    const StressRecord& record = *result.stress;
    const std::string note = record.slowdown       ? fmt::format("{:+.0f}% latency", 100 * *record.slowdown)
                             : record.kills > 0    ? count_text(record.kills, "kill")
                             : record.declined > 0 ? fmt::format("{} declined", record.declined)
                                                   : "";
    table.rows.push_back({result.name, place_of(result), std::string(name_of(record.scenario)), outcome_of(result),
                          std::to_string(record.iterations), std::to_string(record.checked),
                          rate_text(record.per_second), latency_text(record.latency_ns),
                          record.timeline.empty() ? "-" : bytes_text(record.timeline.back().resident_bytes), note});
  }
  return table;
}

// The timeline in a few equal stretches.
Table course_of(const std::vector<Reading>& timeline) {
  constexpr std::size_t kRows = 6;
  Table table{{{"until", true},
               {"per second", true},
               {"memory", true},
               {"descriptors", true},
               {"threads", true},
               {"°C", true}}};
  const bool on_gpu = std::ranges::any_of(timeline, [](const Reading& one) { return one.device_bytes.has_value(); });
  if (on_gpu) table.columns.push_back({"GPU memory", true});
  const Reading* from = timeline.data();
  for (std::size_t row = 1; row <= kRows; ++row) {
    const Reading& to = timeline[row * (timeline.size() - 1) / kRows];
    if (&to == from) continue;
    const std::chrono::duration<double> time = to.at_ns - from->at_ns;
    table.rows.push_back({duration_text(to.at_ns),
                          figure_text(static_cast<double>(to.iterations - from->iterations) / time.count()),
                          bytes_text(to.resident_bytes), std::to_string(to.descriptors), std::to_string(to.threads),
                          to.temperature_c ? fmt::format("{:.0f}", *to.temperature_c) : "-"});
    if (on_gpu) table.rows.back().push_back(to.device_bytes ? bytes_text(*to.device_bytes) : "-");
    from = &to;
  }
  return table;
}

void add_findings(Page& page, const Result& result) {
  const std::string subject = fmt::format("{} ({})", subject_of(result), name_of(result.stress->scenario));
  if (result.stress->findings.empty() && result.reason && result.status != Status::interrupted) {
    page.emplace_back(Line{fmt::format("{}: {}: {}", name_of(result.status), subject, *result.reason),
                           result.status == Status::skipped ? Tone::plain : Tone::bad});
  }
  for (const StressFinding& finding : result.stress->findings) {
    const std::string times = finding.count > 1 ? fmt::format(" {} times", finding.count) : "";
    page.emplace_back(Line{fmt::format("{}{}: {}: {}", finding.status, times, subject, finding.reason), Tone::bad});
    if (finding.fault) add_remains(page, subject, *finding.fault);
    const std::string saved = finding.saved ? ", which is saved in " + *finding.saved : "";
    page.emplace_back(Line{fmt::format("to repeat the finding '{}' of {}{}:", finding.status, subject, saved)});
    page.emplace_back(Verbatim{finding.repeat});
  }
}

}  // namespace

Page stress_answer(const Document& document) {
  constexpr std::size_t kMostLines = 4;
  Page findings;
  for (const Result& result : document.results) add_findings(findings, result);
  Line tally = tally_line(document);
  if (tally.tone == Tone::good) tally.text = "no fault found: " + tally.text;
  Page page{tally};
  for (const Block& block : findings) {
    const auto* line = std::get_if<Line>(&block);
    if (line != nullptr && line->tone == Tone::bad && page.size() < kMostLines)
      page.emplace_back(Line{shortened(line->text, 600), Tone::bad});
  }
  return page;
}

Page stress_summary(const Document& document) { return {outcomes_of(document)}; }

Outline stress_brief(const Document& document) {
  Outline brief{stress_answer(document), {trimmed(outcomes_of(document), {"per second", "latency", "memory"})}};
  for (const Result& result : document.results) add_findings(brief.details, result);
  add_warnings(brief.details, document);
  return brief;
}

Page stress_details(const Document& document) {
  Page page;
  if (document.results.size() == 1 && document.results.front().stress->timeline.size() > 1)
    page.emplace_back(course_of(document.results.front().stress->timeline));
  add_sample_lines(page, document);
  for (const Result& result : document.results) add_findings(page, result);
  add_warnings(page, document);
  return page;
}

Table stress_table(const Document& document) {
  Table table{{{"name"},
               {"target"},
               {"device"},
               {"scenario"},
               {"status"},
               {"iterations", true},
               {"checked", true},
               {"per_second", true},
               {"latency_ns", true},
               {"slowdown", true},
               {"reason"},
               {"repeat"}}};
  for (const Result& result : document.results) {
    const StressRecord& record = *result.stress;
    table.rows.push_back({result.name, result.target, result.device, std::string(name_of(record.scenario)),
                          std::string(name_of(result.status)), std::to_string(record.iterations),
                          std::to_string(record.checked), exact_text(record.per_second), exact_text(record.latency_ns),
                          exact_text(record.slowdown), result.reason.value_or(""),
                          record.findings.empty() ? "" : record.findings.front().repeat});
  }
  add_origin_columns(table, document.results);
  return table;
}

}  // namespace nndyno

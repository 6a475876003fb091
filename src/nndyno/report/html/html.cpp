#include "nndyno/report/html.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/report/html/assets.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/figures.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

// The policy keeps the page from fetching anything, whatever a result holds.
constexpr std::string_view kSkeleton = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
{body}<noscript><p>The charts need JavaScript.</p></noscript>
</main>
<script>
"use strict";
{figures}{script}</script>
</body>
</html>
)";

std::string html_text(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else {
      safe += c;
    }
  }
  return safe;
}

const char* class_of(Tone tone) {
  return tone == Tone::good ? "good" : tone == Tone::warning ? "warning" : tone == Tone::bad ? "bad" : "plain";
}

// By the cell's first word.
Tone tone_of_outcome(const std::string& cell) {
  static const std::map<std::string, Tone> tones = [] {
    std::map<std::string, Tone> all;
    for (const auto& [tone, words] :
         {std::pair(Tone::good, "ok passed full faster smaller better works"),
          std::pair(Tone::warning, "partial interrupted slower larger worse still"),
          std::pair(Tone::bad,
                    "failed unsupported disconnected wrong_output leaked hung crashed driver bad vanished broke")}) {
      for (const std::string& word : split(words, ' ')) all[word] = tone;
    }
    return all;
  }();
  const auto found = tones.find(cell.substr(0, cell.find_first_of(" :")));
  return found == tones.end() ? Tone::plain : found->second;
}

std::string table_html(const Table& table) {
  if (table.rows.empty()) return "";
  std::string html = "<div class=\"table\" tabindex=\"0\"><table>\n<thead><tr>";
  for (const Column& column : table.columns)
    html += fmt::format("<th{}>{}</th>", column.numeric ? " class=\"number\"" : "", html_text(column.title));
  html += "</tr></thead>\n<tbody>\n";
  std::multimap<Tone, std::string, std::greater<>> rows;  // failures first
  for (std::vector<std::string> cells : table.rows) {
    cells.resize(table.columns.size());
    Tone worst = Tone::good;
    std::string row;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Column& column = table.columns[i];
      const Tone tone = column.outcome ? tone_of_outcome(cells[i]) : Tone::plain;
      worst = std::max(worst, tone);
      const char* kind = column.numeric ? "number" : class_of(tone);
      row += fmt::format("<td class=\"{}\">{}</td>", kind, html_text(cells[i]));
    }
    rows.emplace(worst, std::move(row));
  }
  for (const auto& [tone, row] : rows) html += "<tr>" + row + "</tr>\n";
  return html + "</tbody></table></div>\n";
}

std::string block_html(const Block& block) {
  if (const auto* table = std::get_if<Table>(&block)) return table_html(*table);
  if (const auto* line = std::get_if<Line>(&block)) {
    if (line->tone == Tone::heading) return "<h3>" + html_text(line->text) + "</h3>\n";
    return fmt::format("<p class=\"{}\">{}</p>\n", class_of(line->tone), html_text(line->text));
  }
  std::vector<std::string> lines = split(std::get<Verbatim>(block).text, '\n');
  std::ranges::transform(lines, lines.begin(), html_text);
  return "<pre>" + join(lines, "\n") + "</pre>\n";
}

// "bench: net", or "suite: 12 models"
std::string title_of(const Document& document) {
  std::vector<std::string> names;
  names.reserve(document.results.size());
  for (const Result& result : document.results) names.push_back(shortened(result.model_name()));
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (names.empty() || document.command == "accelerators") return document.command;
  return document.command + ": " + (names.size() <= 2 ? join(names, " and ") : count_text(std::ssize(names), "model"));
}

std::string byline_of(const Document& document) {
  std::vector<std::string> parts;
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) continue;
    const std::string part = fmt::format("{} ({})", device.name, device.before.cpu);
    if (std::ranges::count(parts, part) == 0) parts.push_back(part);
  }
  parts.insert(parts.end(), {document.started, "nndyno " + document.nndyno_version});
  return join(parts, " · ");
}

Table circumstances_of(const Document& document) {
  Table table{{{"what"}, {"value"}}};
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) continue;
    const Machine& machine = device.before;
    table.rows.push_back(
        {device.name,
         fmt::format("{}, {}, {}, {} of memory{}", machine.cpu, count_text(machine.cpu_count, "core"), machine.os,
                     bytes_text(machine.memory_bytes), machine.governor ? ", governor " + *machine.governor : "")});
  }
  Settings facts = document.settings;
  for (const Result& result : document.results) {
    if (result.runtime) facts[result.runtime->name + " " + result.runtime->version] = "runtime";
    if (result.model.sha256) facts[result.model_name()] = "SHA-256 " + *result.model.sha256;
  }
  for (const auto& [what, value] : facts) table.rows.push_back({what, value});
  return table;
}

// Evenly spaced ones, and without their samples.
void thin_rounds(std::vector<ProcessRecord>& processes, std::size_t most) {
  std::size_t count = 0;
  for (const ProcessRecord& process : processes) count += process.rounds.size();
  const std::size_t stride = (count + most - 1) / most;
  std::size_t seen = 0;
  for (ProcessRecord& process : processes) {
    for (const RoundRecord& round : std::exchange(process.rounds, {})) {
      if (seen++ % stride == 0) process.rounds.push_back({round.at_ns, round.count, round.median_ns, round.mean_ns});
    }
  }
}

// The document for the script, without the bulk that would make the page slow to open.
std::string chart_data(Document document) {
  constexpr std::size_t kRoundsOnAPage = 10'000;
  for (Result& result : document.results) {
    if (document.command != "bench") result.processes.reset();
    if (result.processes)
      thin_rounds(*result.processes, std::max<std::size_t>(20, kRoundsOnAPage / document.results.size()));
  }
  return join(split(to_compact_json(document), '<'), "\\u003c");  // so that no name can end the element
}

// The script's part of the table of figures.
std::string tracked_figures_script() {
  std::string script = "const TRACKED_FIGURES = [";
  for (const Figure* figure : tracked_figures()) {
    script += fmt::format("{{key: {:?}, title: {:?}, unit: {:?}, better: {:?}}}, ", figure->key,
                          figure->tracking->title, name_of(figure->unit), name_of(figure->better));
  }
  return script + "];\n";
}

std::string section_html(const Document& document, const Page& answer, std::size_t number) {
  std::string lines;
  std::string tables;
  for (const Block& block : answer) (std::holds_alternative<Table>(block) ? tables : lines) += block_html(block);
  std::string details;
  bool opening = true;  // a later line belongs with those around it, so it is said again
  for (const Block& block : page_of(document)) {
    const bool said = std::ranges::find(answer, block) != answer.end();
    opening = opening && said && std::holds_alternative<Line>(block);
    if (!opening && !(said && std::holds_alternative<Table>(block))) details += block_html(block);
  }
  return fmt::format(R"(<section id="result-{}">
<header><h1>{}</h1><p class="note">{}</p></header>
<div class="answer">
{}</div>
{}<div class="charts"></div>
{}{}<details><summary>How it was measured</summary>{}</details>
<script type="application/json">{}</script>
</section>
)",
                     number, html_text(title_of(document)), html_text(byline_of(document)), lines, tables,
                     details.empty() ? "" : "<h2>In detail</h2>\n", details, table_html(circumstances_of(document)),
                     chart_data(document));
}

}  // namespace

std::string to_html(std::span<const Document> documents) {
  std::string contents;
  std::string sections;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    const Page answer = answer_of(documents[i]);
    contents += fmt::format("<li><a href=\"#result-{}\">{}</a>{}</li>\n", i + 1, html_text(title_of(documents[i])),
                            block_html(answer.front()));
    sections += section_html(documents[i], answer, i + 1);
  }
  const bool single = documents.size() == 1;
  const std::string title = single ? title_of(documents.front()) : "Report";
  if (!single) sections.insert(0, "<nav><h1>Report</h1><ol class=\"answer\">\n" + contents + "</ol></nav>\n");
  return valid_utf8(fmt::format(kSkeleton, fmt::arg("title", html_text(title + " · nndyno")),
                                fmt::arg("style", html_style()), fmt::arg("body", sections),
                                fmt::arg("figures", tracked_figures_script()), fmt::arg("script", html_script())));
}

}  // namespace nndyno

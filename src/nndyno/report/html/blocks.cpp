#include "nndyno/report/html/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"

namespace nndyno {
namespace {

// By the cell's first word.
Tone tone_of_outcome(const std::string& cell) {
  static const std::map<std::string, Tone> tones = [] {
    std::map<std::string, Tone> all;
    for (const auto& [tone, words] :
         {std::pair(Tone::good, "ok passed full faster smaller better works chosen"),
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

// An interval goes under its figure, which keeps a table narrow.
std::string cell_html(const Column& column, const std::string& cell) {
  const std::size_t aside = (column.numeric || column.outcome) && cell.ends_with(')') ? cell.find(" (") : cell.npos;
  if (aside == cell.npos) return html_text(cell);
  return html_text(cell.substr(0, aside)) + " <small>" + html_text(cell.substr(aside + 1)) + "</small>";
}

std::string table_html(const Table& table, RowOrder order) {
  if (table.rows.empty()) return "";
  std::string html = "<div class=\"table\" tabindex=\"0\"><table>\n<thead><tr>";
  for (const Column& column : table.columns)
    html += fmt::format("<th{}>{}</th>", column.numeric ? " class=\"number\"" : "", html_text(column.title));
  html += "</tr></thead>\n<tbody>\n";
  std::multimap<Tone, std::string, std::greater<>> rows;
  for (std::vector<std::string> cells : table.rows) {
    cells.resize(table.columns.size());
    Tone worst = Tone::good;
    std::string row;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Column& column = table.columns[i];
      const Tone tone = column.outcome ? tone_of_outcome(cells[i]) : Tone::plain;
      worst = std::max(worst, tone);
      const char* kind = column.numeric ? "number" : class_of(tone);
      row += fmt::format("<td class=\"{}\">{}</td>", kind, cell_html(column, cells[i]));
    }
    rows.emplace(order == RowOrder::failures_first ? worst : Tone::plain, std::move(row));
  }
  for (const auto& [tone, row] : rows) html += "<tr>" + row + "</tr>\n";
  return html + "</tbody></table></div>\n";
}

std::string block_html(const Block& block, RowOrder order) {
  if (const auto* table = std::get_if<Table>(&block)) return table_html(*table, order);
  if (const auto* line = std::get_if<Line>(&block)) {
    if (line->tone == Tone::heading) return "<h3>" + html_text(line->text) + "</h3>\n";
    return fmt::format("<p class=\"{}\">{}</p>\n", class_of(line->tone), html_text(line->text));
  }
  return "<pre>" + join(mapped(split(std::get<Verbatim>(block).text, '\n'), html_text), "\n") + "</pre>\n";
}

}  // namespace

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

std::string blocks_html(const Page& page, RowOrder order) {
  std::string html;
  for (const Block& block : page) html += block_html(block, order);
  return html;
}

std::string fold_html(const std::string& summary, const std::string& inner, bool open) {
  return inner.empty()
             ? ""
             : fmt::format("<details{}><summary>{}</summary>\n{}</details>\n", open ? " open" : "", summary, inner);
}

}  // namespace nndyno

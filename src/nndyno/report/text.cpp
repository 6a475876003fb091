#include "nndyno/core/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/report/panels.h"
#include "nndyno/report/report.h"
#include "nndyno/report/wrap.h"
#include "nndyno/result/escape.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

std::string painted(const std::string& text, Tone tone, bool colour) {
  if (!colour || tone == Tone::plain) return text;
  const int code = tone == Tone::heading ? 1 : tone == Tone::good ? 32 : tone == Tone::warning ? 33 : 31;
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

// One line, or more if a cell wraps.
std::string row_text(const Table& table, const Panel& panel, const std::vector<std::string>& row, Tone tone,
                     bool colour) {
  std::vector<std::string> lines;
  std::size_t left = 0;
  for (const auto& [index, width] : panel) {
    const std::vector<std::string> parts = wrapped(row[index], width);
    lines.resize(std::max(lines.size(), parts.size()));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t start = left + (table.columns[index].numeric ? width - std::min(width, width_of(parts[i])) : 0);
      lines[i] += std::string(start - std::min(start, width_of(lines[i])), ' ') + parts[i];
    }
    left += width + kColumnGap;
  }
  std::string text;
  for (std::string& line : lines) text += painted(line.erase(line.find_last_not_of(' ') + 1), tone, colour) + "\n";
  return text;
}

std::string table_text(Table table, bool colour) {
  for (Column& column : table.columns) column.title = printable(column.title);
  const std::vector<std::string> titles = mapped(table.columns, &Column::title);
  for (auto& row : table.rows) {
    row.resize(titles.size());
    std::ranges::transform(row, row.begin(), printable);
  }
  std::vector<std::string> panels;
  for (const Panel& panel : panels_of(table)) {
    std::string& text = panels.emplace_back(row_text(table, panel, titles, Tone::heading, colour));
    for (const auto& row : table.rows) text += row_text(table, panel, row, Tone::plain, colour);
  }
  return join(panels, "\n");
}

}  // namespace

std::string printable(std::string_view text) {
  const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  std::string safe;
  for (const char c : ascii ? std::string(text) : escape_unicode_controls(valid_utf8(std::string(text)))) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n' || c == '\t') {
      safe += ' ';
    } else {
      safe += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
    }
  }
  return safe;
}

std::string to_text(const Page& page, bool colour) {
  std::string text;
  const auto gap = [&] { return text.empty() || text.ends_with("\n\n") ? "" : "\n"; };
  for (const Block& block : page) {
    if (const auto* table = std::get_if<Table>(&block)) {
      text += gap() + table_text(*table, colour) + "\n";
    } else if (const auto* line = std::get_if<Line>(&block)) {
      if (line->tone == Tone::heading) text += gap();
      for (const std::string& part : wrapped(printable(line->text), kPageWidth))
        text += painted(part, line->tone, colour) + "\n";
    } else {  // it may be a command or code, which could not be pasted if it were wrapped
      for (const std::string& kept : split(std::get<Verbatim>(block).text, '\n'))
        text += "    " + printable(kept) + "\n";
    }
  }
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace nndyno

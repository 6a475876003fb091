#include "nndyno/core/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/report/page.h"
#include "nndyno/result/escape.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

// In a terminal's columns, as fmt reckons them when it pads.
std::size_t width_of(std::string_view utf8) {
  const std::size_t wider = utf8.size() + 1;
  return wider - (fmt::formatted_size("{:{}}", utf8, wider) - utf8.size());
}

std::string painted(const std::string& text, Tone tone, bool colour) {
  if (!colour || tone == Tone::plain) return text;
  const int code = tone == Tone::heading ? 1 : tone == Tone::good ? 32 : tone == Tone::warning ? 33 : 31;
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

std::string table_text(const Table& table, bool colour) {
  std::vector<std::vector<std::string>> rows(1);
  for (const Column& column : table.columns) rows.front().push_back(column.title);
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.columns.size());
  for (auto& row : rows) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i] = printable(row[i])));
  }
  std::string text;
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i].insert(table.columns[i].numeric ? 0 : row[i].size(), widths[i] - width_of(row[i]), ' ');
    }
    std::string line = join(row, "  ");
    line.erase(line.find_last_not_of(' ') + 1);
    text += painted(line, text.empty() ? Tone::heading : Tone::plain, colour) + "\n";
  }
  return text;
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
      text += (line->tone == Tone::heading ? gap() : "") + painted(printable(line->text), line->tone, colour) + "\n";
    } else {
      for (const std::string& kept : split(std::get<Verbatim>(block).text, '\n'))
        text += "    " + printable(kept) + "\n";
    }
  }
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace nndyno

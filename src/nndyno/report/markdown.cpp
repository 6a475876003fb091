#include "nndyno/core/text.h"
#include "nndyno/report/report.h"

namespace nndyno {
namespace {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (std::string_view("\\`*_[]|#~$").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

std::string row_of(const std::vector<std::string>& cells) { return "| " + join(cells, " | ") + " |\n"; }

std::string table_markdown(const Table& table) {
  std::vector<std::string> titles;
  std::vector<std::string> rules;
  for (const Column& column : table.columns) {
    titles.push_back(escaped(column.title));
    rules.emplace_back(column.numeric ? "---:" : "---");
  }
  std::string text = row_of(titles) + row_of(rules);
  for (std::vector<std::string> row : table.rows) {
    row.resize(titles.size());
    for (std::string& cell : row) cell = escaped(cell);
    text += row_of(row);
  }
  return text;
}

}  // namespace

std::string to_markdown(const Page& page) {
  std::vector<std::string> blocks;
  for (const Block& block : page) {
    if (const auto* table = std::get_if<Table>(&block)) {
      blocks.push_back(table_markdown(*table));
    } else if (const auto* line = std::get_if<Line>(&block)) {
      blocks.push_back((line->tone == Tone::heading ? "### " : "") + escaped(trim(line->text)) + "\n");
    } else {
      blocks.emplace_back();
      for (const std::string& kept : split(std::get<Verbatim>(block).text, '\n'))
        blocks.back() += "    " + printable(kept) + "\n";
    }
  }
  return join(blocks, "\n");
}

}  // namespace nndyno

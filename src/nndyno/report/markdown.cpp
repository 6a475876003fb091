#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/report/html/blocks.h"
#include "nndyno/report/report.h"

namespace nndyno {
namespace {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : html_text(text)) {
    if (std::string_view("\\`*_[]|#~$").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

std::string row_of(const std::vector<std::string>& cells) { return "| " + join(cells, " | ") + " |\n"; }

std::string table_markdown(const Table& table) {
  const auto titles = mapped(table.columns, [](const Column& column) { return escaped(column.title); });
  const auto rules =
      mapped(table.columns, [](const Column& column) { return std::string(column.numeric ? "---:" : "---"); });
  std::string text = row_of(titles) + row_of(rules);
  for (std::vector<std::string> row : table.rows) {
    row.resize(titles.size());
    text += row_of(mapped(row, escaped));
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

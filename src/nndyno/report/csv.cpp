#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/report/report.h"

namespace nndyno {
namespace {

// A cell may hold line breaks and tabs, but nothing that steers a terminal.
std::string without_controls(std::string_view text) {
  std::string safe;
  for (std::size_t end = 0; (end = text.find_first_of("\t\r\n")) != std::string_view::npos; text.remove_prefix(end + 1))
    safe += printable(text.substr(0, end)) + text[end];
  return safe + printable(text);
}

std::string field_of(std::string_view text, bool numeric) {
  std::string cell = without_controls(text);
  // A spreadsheet would run it as a formula.
  if (!numeric && cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, 1, '\'');
  if (cell.find_first_of(",;\"\r\n") == std::string::npos) return cell;
  return '"' + join(split(cell, '"'), "\"\"") + '"';
}

}  // namespace

std::string to_csv(const Table& table) {
  const auto titles = mapped(table.columns, [](const Column& column) { return field_of(column.title, false); });
  std::string text = join(titles, ",") + "\n";
  for (std::vector<std::string> row : table.rows) {
    row.resize(titles.size());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = field_of(row[i], table.columns[i].numeric);
    text += join(row, ",") + "\n";
  }
  return text;
}

}  // namespace nndyno

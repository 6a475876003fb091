#include "nndyno/samples/text/delimited.h"

#include <algorithm>
#include <map>

#include "nndyno/core/text.h"
#include "nndyno/samples/text/columns.h"

namespace nndyno::tables {
namespace {

constexpr std::string_view kDelimiters = "\t,;|";
constexpr std::size_t kMostTitles = 5;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// The cell in the quotes that open at `at`, which then moves past it. Absent unless they close at the cell's end.
std::optional<std::string> quoted_cell(std::string_view text, std::size_t& at, char separator) {
  std::size_t close = text.find('"', at + 1);
  while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
  if (close == std::string_view::npos) return std::nullopt;
  const std::size_t end = separator == ' ' ? close + 1 : std::min(text.find_first_not_of(' ', close + 1), text.size());
  if (end < text.size() && text[end] != separator && !is_line_end(text[end])) return std::nullopt;
  const std::string_view inside = text.substr(at + 1, close - at - 1);
  // Much TSV quotes nothing, so this is two rows that each have a quotation mark.
  if (separator == '\t' && inside.find('\t') != std::string_view::npos && first_line(inside) != inside) {
    return std::nullopt;
  }
  std::string cell;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] == '"' || inside.substr(i).starts_with("\r\n")) ++i;
    cell += inside[i] == '\r' ? '\n' : inside[i];
  }
  at = end;
  return cell;
}

struct PlacedRow : DelimitedRow {
  std::size_t begin = 0;
};

// Enough to tell columns apart, without the blank ones.
std::vector<PlacedRow> top_rows(std::string_view text, char separator) {
  std::vector<PlacedRow> rows;
  for (std::size_t at = 0; at < std::min<std::size_t>(text.size(), 1 << 20) && rows.size() < 100;) {
    PlacedRow row{first_row(text.substr(at), separator), at};
    at += row.size + 1;
    if (!is_blank(row.cells)) rows.push_back(std::move(row));
  }
  return rows;
}

std::size_t filled(const Cells& cells) { return cells.size() - std::ranges::count(cells, ""); }

// The count of cells that most rows have.
std::size_t usual_width(const std::vector<PlacedRow>& rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 0;
  for (const PlacedRow& row : rows) {
    if (++counts[row.cells.size()] > counts[usual]) usual = row.cells.size();
  }
  return usual;
}

bool recurs_below(const std::vector<PlacedRow>& rows, std::size_t row, std::size_t column) {
  const Cells& cells = rows[row].cells;
  return std::any_of(rows.begin() + row + 1, rows.end(), [&](const PlacedRow& other) {
    return column < other.cells.size() && other.cells[column] == cells[column] && other.cells != cells;
  });
}

// How many of a row's cells are known names. One that recurs in its column is a label, such as "question".
std::size_t known_names(const std::vector<PlacedRow>& rows, std::size_t row, const std::vector<std::string>& names) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows[row].cells.size(); ++i) {
    const std::string& cell = rows[row].cells[i];
    const bool asked = std::ranges::any_of(names, [&](const std::string& name) { return same_name(name, cell); });
    if ((asked || is_usual_name(cell)) && !recurs_below(rows, row, i)) ++count;
  }
  return count;
}

struct Reading {
  char separator = kOneColumn;
  std::vector<PlacedRow> rows;
  std::optional<std::size_t> header;
};

// The separator and the row that give the most known names.
std::optional<Reading> by_names(std::string_view text, const std::vector<std::string>& names) {
  std::optional<Reading> best;
  std::pair<std::size_t, std::size_t> most{0, SIZE_MAX};
  for (const char separator : kDelimiters) {
    const std::vector<PlacedRow> rows = top_rows(text, separator);
    std::size_t widest_above = 0;
    for (std::size_t i = 0; i < std::min(rows.size(), kMostTitles + 1); ++i) {
      const std::pair score(known_names(rows, i, names), rows[i].cells.size());
      const bool below_titles = score.first > 1 || widest_above < std::max<std::size_t>(filled(rows[i].cells), 2);
      if (score.second > 1 && below_titles && score > most) {
        most = score;
        best = {separator, rows, i};
      }
      widest_above = std::max(widest_above, filled(rows[i].cells));
    }
  }
  return best;
}

// The separator that gives the most rows one count of cells, if it does so for most of them.
Reading by_widths(std::string_view text) {
  Reading best{kOneColumn, top_rows(text, kOneColumn)};
  double highest = 0.5;
  for (const char separator : kDelimiters) {
    std::vector<PlacedRow> rows = top_rows(text, separator);
    const std::size_t width = usual_width(rows);
    const auto fits = [&](const PlacedRow& row) { return row.cells.size() == width && !row.stray_quote; };
    const double share = width > 1 ? static_cast<double>(std::ranges::count_if(rows, fits)) / rows.size() : 0;
    if (share > highest) {
      highest = share;
      best = {separator, std::move(rows)};
    }
  }
  return best;
}

// One column under a known name, whose texts may hold any separator.
std::optional<Reading> by_lone_name(std::string_view text, const std::vector<std::string>& names) {
  const std::vector<PlacedRow> rows = top_rows(text, kOneColumn);
  for (std::size_t i = 0; i < std::min(rows.size(), kMostTitles + 1); ++i) {
    if (known_names(rows, i, names) > 0) return Reading{kOneColumn, rows, i};
  }
  return std::nullopt;
}

enum class FirstRow { header, sample, unclear };

// For a row with no known name.
FirstRow judge(const std::vector<PlacedRow>& rows, std::size_t row) {
  const Cells& cells = rows[row].cells;
  bool like_sample = false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    std::size_t below = 0;
    std::size_t numbers = 0;
    for (std::size_t other = row + 1; other < rows.size(); ++other) {
      if (rows[other].cells.size() != cells.size()) continue;
      ++below;
      numbers += parse_number(rows[other].cells[i]) ? 1 : 0;
    }
    const std::string& cell = cells[i];
    const bool number = parse_number(cell).has_value();
    if (below > 0 && (number ? numbers == 0 : numbers == below && !cell.empty())) return FirstRow::header;
    const bool sentence = cell.size() > 48 || cell.ends_with('.') || cell.ends_with('!');
    like_sample = like_sample || number || sentence || (!cell.empty() && recurs_below(rows, row, i));
  }
  return like_sample ? FirstRow::sample : FirstRow::unclear;
}

}  // namespace

std::string_view first_line(std::string_view text) {
  return text.substr(0, std::ranges::find_if(text, is_line_end) - text.begin());
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_line_end(text[i]) && !text.substr(i).starts_with("\r\n")) ++count;
  }
  return count;
}

DelimitedRow first_row(std::string_view text, char separator) {
  DelimitedRow row;
  for (std::size_t at = 0;; ++at) {
    at = std::min(text.find_first_not_of(' ', at), text.size());
    const bool opens = text.substr(at).starts_with('"');
    std::optional<std::string> cell = opens ? quoted_cell(text, at, separator) : std::nullopt;
    if (!cell) {
      row.stray_quote = row.stray_quote || (opens && separator != '\t');
      const std::size_t begin = at;
      while (at < text.size() && text[at] != separator && !is_line_end(text[at])) ++at;
      cell = trim(text.substr(begin, at - begin));
    }
    if (row.cells.size() < 4096) row.cells.push_back(std::move(*cell));
    row.size = at;
    if (at == text.size() || is_line_end(text[at])) return row;
  }
}

bool is_blank(const Cells& cells) { return filled(cells) == 0; }

bool has_usual_header(std::string_view text) {
  const std::string_view line = first_line(trim(text));
  return is_usual_text_name(line) || std::ranges::any_of(kDelimiters, [&](char separator) {
           const Cells cells = first_row(line, separator).cells;
           return std::ranges::count_if(cells, is_usual_name) > 1 && std::ranges::any_of(cells, is_usual_text_name);
         });
}

TableTop read_top(std::string_view text, const std::vector<std::string>& names) {
  std::optional<Reading> reading = by_names(text, names);
  if (!reading) reading = by_lone_name(text, names);
  if (!reading) reading = by_widths(text);
  const std::vector<PlacedRow>& rows = reading->rows;
  TableTop top{reading->separator};
  if (rows.empty()) return top;

  std::size_t width = usual_width(rows);
  if (!reading->header) {
    const auto is_title = [](const Cells& cells) { return filled(cells) == 1 && !cells[0].empty(); };
    std::size_t first = 0;  // after any titles
    while (width > 1 && first < std::min(rows.size() - 1, kMostTitles) && is_title(rows[first].cells)) ++first;
    const FirstRow kind = judge(rows, first);
    if (kind == FirstRow::header) reading->header = first;
    top.unclear = kind == FirstRow::unclear;
  }
  if (reading->header) {
    const PlacedRow& header = rows[*reading->header];
    top.header = header.cells;
    top.header_line = 1 + count_line_ends(text.substr(0, header.begin));
    top.body = header.begin + header.size;
    width = header.cells.size();
  }
  for (const PlacedRow& row : rows) {
    if (row.begin >= top.body && row.cells.size() == width) top.rows.push_back(row.cells);
  }
  return top;
}

}  // namespace nndyno::tables

// Rows of CSV and TSV, and which of them is the header.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nndyno::tables {

using Cells = std::vector<std::string>;

inline constexpr char kOneColumn = '\n';  // as a separator

// Without its line end.
std::string_view first_line(std::string_view text);

struct DelimitedRow {
  Cells cells;           // the first 4,096; those without quotes are trimmed
  std::size_t size = 0;  // in bytes, without its line end
  bool stray_quote = false;
};

// With a space as the separator, a run of them is one.
DelimitedRow first_row(std::string_view text, char separator);

// As a spreadsheet saves one: every cell is empty.
bool is_blank(const Cells& cells);

// What the top of a table says about it.
struct TableTop {
  char separator = kOneColumn;
  std::optional<Cells> header;
  std::size_t header_line = 0;  // from 1
  std::size_t body = 0;         // where the samples begin
  std::vector<Cells> rows;      // the first of them that have the right count of cells
  bool unclear = false;         // the first of them may be a header
};

// `names` are those that the user asked for, which mark a header as the usual ones do.
TableTop read_top(std::string_view text, const std::vector<std::string>& names);

// Whether a file of lines begins with a header of usual names.
bool has_usual_header(std::string_view text);

std::size_t count_line_ends(std::string_view text);

}  // namespace nndyno::tables

// What a result looks like to a person, apart from the medium. Cells and lines are plain text.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace nndyno {

struct Column {
  std::string title;
  bool numeric = false;  // aligned to the right, and in CSV not guarded as text is
  bool outcome = false;  // each cell begins with a status or a verdict
  bool operator==(const Column&) const = default;
};

inline Column outcome_column(std::string title) { return {.title = std::move(title), .outcome = true}; }

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  // a row may end early
  bool operator==(const Table&) const = default;
};

enum class Tone { plain, heading, good, warning, bad };

struct Line {
  std::string text;
  Tone tone = Tone::plain;
  bool operator==(const Line&) const = default;
};

// Text that keeps its line breaks, such as a runtime's log.
struct Verbatim {
  std::string text;
  bool operator==(const Verbatim&) const = default;
};

using Block = std::variant<Line, Table, Verbatim>;
using Page = std::vector<Block>;

std::string to_text(const Page& page, bool colour = false);
std::string to_markdown(const Page& page);
std::string to_csv(const Table& table);

// With each control character spelt out, so that a name cannot move the cursor.
std::string printable(std::string_view text);

}  // namespace nndyno

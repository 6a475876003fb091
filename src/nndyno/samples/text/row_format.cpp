#include "nndyno/samples/text/row_format.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/text/columns.h"
#include "nndyno/samples/text/delimited.h"

namespace nndyno::tables {
namespace {

TextRow pick(const ChosenColumns& columns, const Cells& cells) {
  TextRow row;
  for (const std::size_t column : columns.texts) {
    if (trim(cells[column]).empty()) throw bad_input("it has no text in column " + columns.name(column));
    row.texts.push_back(cells[column]);
  }
  if (columns.label && !trim(cells[*columns.label]).empty()) row.label = trim(cells[*columns.label]);
  // pandas writes 1.0 for 1 in a column that has gaps.
  if (row.label && row.label->ends_with(".0") && parse_integer(row.label->substr(0, row.label->size() - 2))) {
    row.label->resize(row.label->size() - 2);
  }
  return row;
}

class DelimitedRows final : public RowFormat {
 public:
  DelimitedRows(std::string_view text, const TextColumns& asked) {
    std::vector<std::string> names = asked.texts;
    if (asked.label) names.push_back(*asked.label);
    std::erase_if(names, [](const std::string& name) { return parse_integer(name).has_value(); });
    top_ = read_top(text, names);
    require(top_.header || !top_.rows.empty(), "it has no rows");
    if (top_.unclear) {
      // A message may reach a pull request, so it quotes only what could not be a sentence.
      const std::string row = join(top_.rows[0], ",");
      const bool words = std::ranges::all_of(row, [](char c) { return c > ' ' && c <= '~'; });
      throw bad_input(fmt::format(
          "it is unclear whether {} is a header. If so, give its names to --text-column and "
          "--label-column. If not, put a header above it, such as '{}'",
          words ? fmt::format("'{:.80}'", row) : "its first row", top_.rows[0].size() == 1 ? "text" : "text,label"));
    }
    columns_ = choose_columns(top_.header.value_or(Cells()), top_.rows, asked);
    top_.rows.clear();
  }

  std::size_t body() const override { return top_.body; }

  // Files that were joined have their header more than once.
  Extent extent(std::string_view text) const override {
    const DelimitedRow row = first_row(text, top_.separator);
    return {row.size, !is_blank(row.cells) && row.cells != top_.header};
  }

  TextRow parse(std::string_view text) const override {
    DelimitedRow row = first_row(text, top_.separator);
    require(!row.stray_quote, R"(a quote does not close at the end of its cell; within quotes, write " as "")");
    while (row.cells.size() > columns_.count && row.cells.back().empty()) row.cells.pop_back();
    if (row.cells.size() != columns_.count) {
      throw bad_input(fmt::format("the table has {} columns, and this row {}{}", columns_.count, row.cells.size(),
                                  row.cells.size() > columns_.count ? "; put its text in quotes" : ""));
    }
    return pick(columns_, row.cells);
  }

  bool has_labels() const override { return columns_.label.has_value(); }

  std::string description() const override {
    if (!top_.header) return columns_.description() + ", with no header";
    return columns_.description() + (top_.header_line > 1 ? fmt::format(", below line {}", top_.header_line) : "");
  }

 private:
  TableTop top_;
  ChosenColumns columns_;
};

class JsonRows final : public RowFormat {
 public:
  JsonRows(std::string_view text, const TextColumns& asked) {
    require(!trim(text).empty(), "it has no rows");
    simdjson::dom::parser parser;
    std::vector<std::string> lines;  // the first that are objects
    Cells names;
    std::size_t strings = 0;
    for (std::size_t at = 0; at < std::min<std::size_t>(text.size(), 1 << 20) && lines.size() + strings < 100;) {
      const std::string_view line = first_line(text.substr(at));
      at += line.size() + 1;
      const auto value = parsed(parser, line);
      strings += value.is_string() ? 1 : 0;
      if (!value.is_object()) continue;
      lines.emplace_back(line);
      for (const auto field : simdjson::dom::object(value)) {
        if (names.size() < 256 && std::ranges::count(names, field.key) == 0) names.emplace_back(field.key);
      }
    }
    require(!names.empty() || strings > 0, "it is not JSON Lines, which has an object or a string on each line");
    if (names.empty()) {
      require(asked.texts.empty() && !asked.label, "it holds strings, so it has no column to choose");
      return;
    }
    const std::vector<Cells> rows =
        mapped(lines, [&](const std::string& line) { return cells_in(parsed(parser, line), names); });
    columns_ = choose_columns(names, rows, asked);
    for (const std::size_t column : columns_->texts) {
      const auto value = parsed(parser, lines.front())[names[column]];
      require(!value.is_array() && !value.is_object(),
              fmt::format("{} holds a list or an object, as in a chat, and nndyno applies no chat template; write "
                          "each text as one string, and name its key with --text-column",
                          columns_->name(column)));
    }
  }

  TextRow parse(std::string_view line) const override {
    simdjson::dom::parser parser;
    simdjson::dom::element value;
    if (const auto error = parsed(parser, line).get(value)) {
      throw bad_input(fmt::format("it is not JSON: {}", simdjson::error_message(error)));
    }
    if (!columns_) {
      require(value.is_string(), "it is not a string, as the first lines are");
      require(!trim(std::string_view(value)).empty(), "it has no text");
      return {{std::string(std::string_view(value))}};
    }
    require(value.is_object(), "it is not an object, as the first lines are");
    for (const std::size_t column : columns_->texts) {
      if (!value[columns_->names[column]].is_string())
        throw bad_input("it has no string for " + columns_->name(column));
    }
    if (columns_->label) {
      const auto label = value[columns_->names[*columns_->label]];
      require(!label.is_array() && !label.is_object(), "its label is neither a name nor a number");
    }
    return pick(*columns_, cells_in(value, columns_->names));
  }

  bool has_labels() const override { return columns_ && columns_->label; }
  std::string description() const override { return columns_ ? columns_->description() : ""; }

 private:
  static simdjson::simdjson_result<simdjson::dom::element> parsed(simdjson::dom::parser& parser,
                                                                  std::string_view line) {
    parser.number_as_string(true);  // for integers past 64 bits
    return parser.parse(line.data(), line.size());
  }

  // Empty for what is missing or null, and for a list that holds no text.
  static Cells cells_in(simdjson::dom::element object, const Cells& names) {
    Cells cells(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto value = object[names[i]];
      if (value.is_string()) cells[i] = std::string_view(value);
      if (value.is_bool()) cells[i] = bool(value) ? "true" : "false";
      if (value.is_number()) cells[i] = fmt::to_string(double(value));
      if (!value.is_array() && !value.is_object()) continue;
      if (std::string json = simdjson::minify(value.value_unsafe()); json.find('"') != std::string::npos)
        cells[i] = std::move(json);
    }
    return cells;
  }

  std::optional<ChosenColumns> columns_;  // absent for bare strings
};

}  // namespace

RowFormat::Extent RowFormat::extent(std::string_view text) const {
  const std::string_view line = first_line(text);
  return {line.size(), !trim(line).empty()};
}

std::unique_ptr<RowFormat> row_format(const Path& file, std::string_view top, const TextColumns& asked) {
  const std::string extension = lowercase(file.extension().string());
  if (extension == ".jsonl" || extension == ".ndjson") return std::make_unique<JsonRows>(top, asked);
  if (extension == ".csv" || extension == ".tsv" || !asked.texts.empty() || asked.label || has_usual_header(top)) {
    return std::make_unique<DelimitedRows>(top, asked);
  }
  return std::make_unique<RowFormat>();
}

}  // namespace nndyno::tables

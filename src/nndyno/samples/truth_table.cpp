#include "nndyno/samples/truth_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "nndyno/core/text.h"
#include "nndyno/samples/file_finder.h"
#include "nndyno/samples/image/image.h"
#include "nndyno/samples/text/delimited.h"

namespace nndyno {
namespace {

using tables::Cells;

Cells cells_of(std::string_view line, char separator) {
  Cells cells = tables::first_row(line, separator).cells;
  for (std::string& cell : cells) cell = std::string(trim(cell));  // even within quotes, as labels are
  return cells;
}

using Entry = std::pair<std::size_t, std::string>;  // an image and its label

// Where the rows have their images' names.
struct NameColumn {
  char separator = ',';
  std::size_t column = 0;
};

class TruthReader {
 public:
  TruthReader(const std::vector<TextLine>& lines, const std::vector<std::string>& images, const Labels& labels,
              const Path& source)
      : lines_(lines), images_(images), labels_(labels), source_(source), finder_(images) {}

  TruthTable read() && {
    names_ = name_column();
    const auto column = names_ ? label_column() : std::nullopt;
    for (const TextLine& line : lines_) {
      const auto entry = column ? entry_in_columns(line.text, *column) : name_and_rest(line.text);
      if (!entry) {
        if (!table_.labels.empty() || !is_heading(line.text, column)) note_missing(line);
      } else if (table_.labels.insert(*entry).first->second != entry->second) {
        throw bad_input(fmt::format("{}, line {}: {} has the label '{}' already", source_.string(), line.number,
                                    images_[entry->first], table_.labels[entry->first]));
      }
    }
    return std::move(table_);
  }

 private:
  // Whether a line above the first row is a title or a header, and not the row of an image that has gone.
  bool is_heading(const std::string& line, std::optional<std::size_t> column) const {
    if (!names_) return true;
    const Cells cells = cells_of(line, names_->separator);
    if (cells.size() < 2 || line.starts_with('#')) return true;
    if (std::ranges::any_of(cells, [](const std::string& cell) { return looks_like_image(cell); })) return false;
    return column.value_or(1) >= cells.size() || std::ranges::any_of(cells, is_label_heading) ||
           !labels_.could_be_label(cells[column.value_or(1)]);
  }

  void note_missing(const TextLine& line) {
    constexpr std::size_t kShown = 80;
    table_.missing.push_back(fmt::format("line {} '{:.{}}'", line.number, line.text, kShown));
  }

  // The column that names the most images. A plain number may be a label or a count as well as the stem of 7.jpg, so
  // it weighs little, and nothing below a label's heading or, with no such heading, past the first column.
  std::optional<NameColumn> name_column() const {
    std::optional<NameColumn> best;
    std::size_t most = 0;
    for (const char separator : kSeparators) {
      std::map<std::size_t, std::map<std::size_t, std::size_t>> weights;  // by column and image
      std::set<std::size_t> headed;
      for (const TextLine& line : lines_) {
        const Cells cells = cells_of(line.text, separator);
        for (std::size_t i = 0; cells.size() > 1 && i < cells.size(); ++i) {
          if (weights.empty() && is_label_heading(cells[i])) headed.insert(i);
          const bool number = parse_integer(cells[i]).has_value();
          if (number && (headed.empty() ? i > 0 : headed.contains(i))) continue;
          if (const auto image = finder_.find(cells[i])) weights[i][*image] = number ? 1 : images_.size() + 1;
        }
      }
      for (const auto& [column, images] : weights) {
        std::size_t weight = 0;
        for (const auto& image : images) weight += image.second;
        if (weight > most) std::tie(best, most) = std::tuple(NameColumn{separator, column}, weight);
      }
    }
    return best;
  }

  std::optional<std::size_t> image_in(const Cells& cells) const {
    return names_->column < cells.size() ? finder_.find(cells[names_->column]) : std::nullopt;
  }

  // Nothing where the label is all that follows the name.
  std::optional<std::size_t> label_column() {
    Cells header;
    std::vector<Cells> rows;
    for (const TextLine& line : lines_) {
      Cells cells = cells_of(line.text, names_->separator);
      if (image_in(cells)) {
        rows.push_back(std::move(cells));
      } else if (rows.empty() && cells.size() > names_->column && std::ranges::any_of(cells, is_label_heading)) {
        header = std::move(cells);
      }
    }
    const std::vector<std::size_t> filled = filled_columns(rows);
    if (filled.size() == 1) return filled.front();
    if (names_->column == 0 && rest_is_label()) return std::nullopt;
    std::vector<std::size_t> columns = headed_columns(header, filled);
    if (columns.size() == 1)
      return names_->column == 0 && header.size() == 2 ? std::nullopt : std::optional(columns[0]);

    if (columns.empty()) columns = filled;
    std::erase_if(columns, [&](std::size_t column) { return !holds_labels(rows, column); });
    if (columns.size() == 1) return *(table_.guessed_column = columns.front() + 1) - 1;
    if (columns.empty() && names_->column == 0) return std::nullopt;
    for (std::size_t& column : columns) ++column;
    throw bad_input(fmt::format("{}: {}; in a header row, call the right one 'label'", source_.string(),
                                columns.empty()
                                    ? "no column holds only classes' numbers, or names that --labels lists"
                                    : fmt::format("the labels could be in column {}", fmt::join(columns, " or "))));
  }

  std::vector<std::size_t> filled_columns(const std::vector<Cells>& rows) const {
    std::set<std::size_t> columns;
    for (const Cells& cells : rows) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (i != names_->column && !cells[i].empty()) columns.insert(i);
      }
    }
    return {columns.begin(), columns.end()};
  }

  static std::vector<std::size_t> headed_columns(const Cells& header, std::vector<std::size_t> columns) {
    std::erase_if(columns, [&](std::size_t i) { return i >= header.size() || !is_label_heading(header[i]); });
    const auto plain = std::ranges::find(columns, "label", [&](std::size_t i) { return lowercase(header[i]); });
    return plain == columns.end() ? columns : std::vector{*plain};
  }

  bool holds_labels(const std::vector<Cells>& rows, std::size_t column) const {
    return std::ranges::all_of(
        rows, [&](const Cells& cells) { return column < cells.size() && labels_.could_be_label(cells[column]); });
  }

  bool rest_is_label() const {
    return std::ranges::all_of(lines_, [&](const TextLine& line) {
      const auto entry = name_and_rest(line.text);
      return !entry || labels_.could_be_label(entry->second);
    });
  }

  std::optional<Entry> entry_in_columns(std::string_view line, std::size_t column) const {
    const Cells cells = cells_of(line, names_->separator);
    const auto image = image_in(cells);
    if (image && column < cells.size() && !cells[column].empty()) return Entry(*image, cells[column]);
    return names_->column == 0 && !image ? name_and_rest(line) : std::nullopt;
  }

  // Either may hold a separator, with no quotes.
  std::optional<Entry> name_and_rest(std::string_view line) const {
    constexpr std::size_t kLongestPath = 4096;
    for (auto at = line.find_first_of(kSeparators); at < kLongestPath; at = line.find_first_of(kSeparators, at + 1)) {
      if (kSeparators.find(line[at + 1 == line.size() ? at : at + 1]) != std::string_view::npos) continue;
      if (const auto image = finder_.find(bare(line.substr(0, at)))) return Entry(*image, bare(line.substr(at)));
    }
    return std::nullopt;
  }

  const std::vector<TextLine>& lines_;
  const std::vector<std::string>& images_;
  const Labels& labels_;
  const Path& source_;
  FileFinder finder_;
  std::optional<NameColumn> names_;
  TruthTable table_;
};

}  // namespace

TruthTable read_truth_table(const std::vector<TextLine>& lines, const std::vector<std::string>& images,
                            const Labels& labels, const Path& source) {
  return TruthReader(lines, images, labels, source).read();
}

}  // namespace nndyno

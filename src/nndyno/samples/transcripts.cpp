#include "nndyno/samples/transcripts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "nndyno/core/wording.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/samples/file_finder.h"
#include "nndyno/samples/text/columns.h"
#include "nndyno/samples/text/delimited.h"
#include "nndyno/store/folder.h"
#include "nndyno/store/text_file.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

struct TranscriptRow {
  std::size_t line = 0;
  tables::Cells cells;
};
using TranscriptRows = std::vector<TranscriptRow>;

// With a space as the separator, as in LibriSpeech and Kaldi, the text is all that follows the name.
TranscriptRows rows_split_at(std::string_view text, char separator) {
  TranscriptRows rows;
  for (std::size_t at = 0, line = 1; at < text.size();) {
    auto [cells, size, stray_quote] =
        tables::first_row(text.substr(at), separator == ' ' ? tables::kOneColumn : separator);
    if (const std::size_t space = cells[0].find_first_of(" \t"); separator == ' ' && space != std::string::npos)
      cells = {cells[0].substr(0, space), std::string(trim(cells[0].substr(space)))};
    if (!tables::is_blank(cells) && !cells[0].starts_with('#')) rows.push_back({line, std::move(cells)});
    size += text.substr(at + size).starts_with("\r\n") ? 2 : 1;
    line += tables::count_line_ends(text.substr(at, size));
    at += size;
  }
  return rows;
}

// A key that an object lacks, or that is null. An empty text is a silent clip's.
const std::string kNoValue(1, '\0');

// The first row has the keys.
TranscriptRows rows_of_json(const Path& file) {
  TranscriptRows rows(1);
  for (const auto& [line, text] : read_lines(file)) {
    const Json object = Json::parse(text, nullptr, false);
    require(object.is_object(), fmt::format("line {} is not a JSON object; write one object on each line", line));
    tables::Cells cells(rows.front().cells.size(), kNoValue);
    for (const auto& [key, value] : object.items()) {
      tables::Cells& keys = rows.front().cells;
      const std::size_t column = std::ranges::find(keys, key) - keys.begin();
      if (column == keys.size()) keys.push_back(key);
      require(keys.size() <= 256, "it has more than 256 keys");
      cells.resize(keys.size(), kNoValue);
      const Json& plain = value.is_object() && value.contains("path") ? value["path"] : value;
      if (plain.is_string() || plain.is_number())
        cells[column] = plain.is_string() ? plain.get<std::string>() : plain.dump();
    }
    rows.push_back({line, std::move(cells)});
  }
  return rows;
}

std::optional<std::size_t> column_headed(const tables::Cells& header, const std::optional<std::string>& asked) {
  static const std::vector<std::string> kUsual =
      split("text transcript transcription sentence normalized_text reference truth label words", ' ');
  for (const std::string& name : asked ? std::vector{*asked} : kUsual) {
    const auto found =
        std::ranges::find_if(header, [&](const std::string& cell) { return tables::same_name(cell, name); });
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

class TranscriptReader {
 public:
  TranscriptReader(const SampleColumn& samples, std::optional<std::string> column)
      : names_(names_in(samples)), finder_(names_), column_(std::move(column)) {}

  void read_folder(const Path& folder) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      for (const char* extension : {".txt", ".normalized.txt", ".lab"}) {
        const Path file = (folder / names_[i]).replace_extension(extension);
        if (std::error_code absent; !found.texts.contains(i) && std::filesystem::exists(file, absent))
          read_whole(file, i);
      }
    }
    if (folder.empty() || !found.texts.empty()) return;
    for (const Path& file : walk_folder(folder).files) {
      if (file.string().ends_with(".trans.txt") && !file.filename().string().starts_with('.')) read_table(file, true);
    }
  }

  void read_table(const Path& file, bool one_of_many) {
    const TextFile whole = opened(file);
    try {
      const bool json =
          trim(whole.text()).starts_with('{') || lowercase(file.extension().string()).starts_with(".json");
      std::size_t most = 0;
      for (const char separator : json ? std::string_view("{") : one_of_many ? " " : kSeparators)
        consider(json ? rows_of_json(file) : rows_split_at(whole.text(), separator), separator, most);
      if (most == 0 && names_.size() == 1 && lowercase(file.extension().string()) == ".txt" && !one_of_many)
        return read_whole(file, 0);
      require(most > 0 || one_of_many,
              fmt::format("no row names a clip, such as {}; each needs a file's name and its text", names_.front()));
      if (most == 0) found.missing.push_back(file.filename());
      if (most > 0) take_rows();
    } catch (const Error& error) {
      throw bad_input(fmt::format("{}: {}", file.string(), error.what()));
    }
  }

  Transcripts found;

 private:
  static std::vector<std::string> names_in(const SampleColumn& samples) {
    std::vector<std::string> names(samples.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = samples.name(i);
    return names;
  }

  TextFile opened(const Path& file) {
    found.files.insert(file.lexically_normal());
    require(is_utf8(TextFile(file).text()), file.string() + " is not UTF-8; save it as UTF-8");
    return TextFile(file);
  }

  void read_whole(const Path& file, std::size_t clip) { found.texts[clip] = trim(opened(file).text()); }

  // The clips may have been converted since the table was made.
  std::optional<std::size_t> clip_in(const tables::Cells& cells, std::size_t column) const {
    if (column >= cells.size()) return std::nullopt;
    const auto clip = finder_.find(cells[column]);
    return clip || !looks_like_audio(cells[column]) ? clip
                                                    : finder_.find(Path(cells[column]).replace_extension().string());
  }

  // The separator and the column that name the most clips are the table's.
  void consider(TranscriptRows rows, char separator, std::size_t& most) {
    std::map<std::size_t, std::set<std::size_t>> named;
    for (const TranscriptRow& row : rows) {
      for (std::size_t i = 0; i < (separator == ' ' ? 1 : row.cells.size()) && row.cells.size() > 1; ++i) {
        if (const auto clip = clip_in(row.cells, i)) named[i].insert(*clip);
      }
    }
    const auto best = std::ranges::max_element(named, {}, [](const auto& entry) { return entry.second.size(); });
    if (best == named.end() || best->second.size() <= most) return;
    std::tie(most, name_column_, separator_, rows_) =
        std::tuple(best->second.size(), best->first, separator, std::move(rows));
  }

  // Drops a header and any titles, and gives the column of the texts. Absent if that is all that follows the name.
  std::optional<std::size_t> text_column() {
    const auto first = std::ranges::find_if(
        rows_, [&](const TranscriptRow& row) { return clip_in(row.cells, name_column_).has_value(); });
    const auto header = std::find_if(rows_.begin(), first, [&](const TranscriptRow& row) {
      return row.cells.size() > 1 && column_headed(row.cells, column_);
    });
    if (header != first) {
      const std::size_t column = *column_headed(header->cells, column_);
      const bool last = name_column_ == 0 && column == 1 && header->cells.size() == 2;
      rows_.erase(rows_.begin(), header + 1);
      return last ? std::nullopt : std::optional(column);
    }
    rows_.erase(rows_.begin(), std::find_if(rows_.begin(), first, [&](const TranscriptRow& row) {
                  const std::string name =
                      name_column_ < row.cells.size() && row.cells.size() > 1 ? row.cells[name_column_] : "";
                  return looks_like_audio(name) || name.find_first_of("0123456789") != std::string::npos;
                }));
    if (const auto number = parse_integer(column_.value_or("")); number > 0) return *number - 1;
    require(!column_, fmt::format("it has no column '{}' for --label-column", column_.value_or("")));
    std::set<std::size_t> wordy;
    bool pairs = false;
    for (const TranscriptRow& row : rows_) {
      pairs |= row.cells.size() == 2;
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        if (i != name_column_ && !row.cells[i].empty() && !parse_number(row.cells[i])) wordy.insert(i + 1);
      }
    }
    if (pairs && name_column_ == 0) return std::nullopt;
    require(wordy.size() == 1, fmt::format("the texts could be in column {}; choose with --label-column NUMBER, or "
                                           "call the right one 'text' in a header row",
                                           fmt::join(wordy, " or ")));
    return *wordy.begin() - 1;
  }

  void take_rows() {
    const std::optional<std::size_t> column = text_column();
    for (const auto& [line, cells] : rows_) {
      const auto clip = clip_in(cells, name_column_);
      if (!clip) {
        found.missing.push_back(
            fmt::format("line {} '{}'", line, utf8_prefix(cells[std::min(name_column_, cells.size() - 1)], 60)));
        continue;
      }
      require(column.value_or(1) < cells.size() && cells[column.value_or(1)] != kNoValue,
              fmt::format("line {} has no text", line));
      const std::string text =
          column ? cells[*column] : join({cells.begin() + 1, cells.end()}, std::string{separator_, ' '});
      require(found.texts.try_emplace(*clip, text).first->second == text,
              fmt::format("line {}: {} has another text already", line, names_[*clip]));
    }
  }

  std::vector<std::string> names_;
  FileFinder finder_;
  std::optional<std::string> column_;
  TranscriptRows rows_;
  char separator_ = ' ';
  std::size_t name_column_ = 0;
};

Transcripts line_for_each(const SampleColumn& samples, const Path& truth) {
  const std::vector<TextLine> lines = read_lines(truth);
  require(lines.size() == samples.size(),
          fmt::format("{} has {} lines for {} samples; it needs one for each, in their order", truth.string(),
                      lines.size(), samples.size()));
  Transcripts found;
  for (const auto& [number, text] : lines) {
    require(is_utf8(text), truth.string() + " is not UTF-8; save it as UTF-8");
    found.texts.emplace(found.texts.size(), text);
  }
  return found;
}

}  // namespace

Transcripts read_transcripts(const SampleColumn& samples, const std::optional<std::string>& truth,
                             const std::optional<std::string>& column) {
  if (!samples.from_files) return truth ? line_for_each(samples, *truth) : Transcripts();
  TranscriptReader reader(samples, column);
  if (std::error_code absent; truth && !std::filesystem::is_directory(*truth, absent)) {
    reader.read_table(*truth, false);
  } else {
    reader.read_folder(truth ? Path(*truth) : samples.folder);
  }
  require(!truth || !reader.found.texts.empty(),
          fmt::format("{} holds no text for any clip, such as {}", truth.value_or(""),
                      Path(samples.name(0)).replace_extension(".txt").string()));
  return std::move(reader.found);
}

}  // namespace nndyno

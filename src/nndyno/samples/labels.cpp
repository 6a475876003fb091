#include "nndyno/samples/labels.h"

#include <cmath>
#include <set>

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

std::string loosened(std::string_view name) {
  std::string loose = lowercase(trim(name));
  std::ranges::replace(loose, '_', ' ');
  return loose;
}

// "n01440764 tench" gives {"n01440764", "tench"}.
std::pair<std::string, std::string> first_word_and_rest(std::string_view line) {
  const std::size_t end = std::min(line.size(), line.find_first_of(" \t:,;|"));
  return {std::string(bare(line.substr(0, end))), std::string(bare(line.substr(std::min(line.size(), end + 1))))};
}

bool is_numbered_from(std::int64_t first, std::span<const std::string> lines) {
  for (std::int64_t i = 0; i < std::ssize(lines); ++i) {
    const auto [word, rest] = first_word_and_rest(lines[i]);
    if (parse_number(word) != static_cast<double>(first + i) || rest.empty()) return false;
  }
  return true;
}

bool is_numbered(std::span<const std::string> lines) {
  return is_numbered_from(0, lines) || is_numbered_from(1, lines);
}

constexpr std::size_t kMostHeadings = 5;

// How many lines come before the classes. Any line could be a class's name, so it takes a sign: they precede a
// numbered list, or are a header or comments.
std::size_t heading_count(std::span<const std::string> lines) {
  if (is_numbered(lines)) return 0;
  std::size_t count = 0;
  for (std::size_t i = 1; i <= kMostHeadings && i + 2 <= lines.size(); ++i) {
    const std::string& line = lines[i - 1];
    // Above a list from 1, "background" is class 0.
    if (is_numbered_from(0, lines.subspan(i))) return i;
    if (is_numbered_from(1, lines.subspan(i)) && loosened(line) != "background") return i;
    const bool header = is_label_heading(line) && loosened(line) != "target" && loosened(line) != "truth";
    if (count == i - 1 && (line.starts_with("# ") || header)) count = i;
  }
  return count;
}

std::vector<std::string> without_headings(std::vector<std::string> lines) {
  lines.erase(lines.begin(), lines.begin() + heading_count(lines));
  return lines;
}

// "tench,0" becomes "0,tench".
std::vector<std::string> last_column_first(std::vector<std::string> lines) {
  for (std::string& line : lines) {
    const std::size_t at = line.find_last_of(",;\t|");
    if (at != std::string::npos) line = std::string(trim(line.substr(at + 1))) + ',' + line.substr(0, at);
  }
  return lines;
}

}  // namespace

bool is_wordnet_id(const std::string& word) {
  return word.size() == 9 && word[0] == 'n' && parse_integer(word.substr(1));
}

bool is_label_heading(std::string_view text) {
  static const std::set<std::string> kWords{"label", "labels", "class",  "classes",      "category",
                                            "truth", "synset", "target", "ground truth", "categories"};
  std::string word = loosened(text.substr(0, 32));
  for (const std::string_view suffix : {"id", "idx", "index", "name", "names", "number"}) {
    if (word.ends_with(suffix)) word.resize(word.size() - suffix.size());
  }
  return kWords.contains(std::string(trim(word)));
}

std::vector<TextLine> one_label_each(std::vector<TextLine> lines, std::size_t count, const Labels& labels) {
  std::erase_if(lines, is_empty_row);
  for (TextLine& line : lines) line.text = std::string(bare(line.text));
  const auto first =
      std::ranges::find_if(lines, [&](const TextLine& line) { return labels.could_be_label(line.text); });
  if (std::cmp_equal(lines.end() - first, count)) lines.erase(lines.begin(), first);
  return lines;
}

Labels::Labels(const std::vector<std::string>& lines) : from_one_(!lines.empty() && is_numbered_from(1, lines)) {
  const bool numbered = is_numbered(lines);
  for (int index = 0; index < std::ssize(lines); ++index) {
    const auto add = [&](Index& to, const std::string& key) {
      if (to[key].empty() || to[key].back() != index) to[key].push_back(index);
    };
    std::string name = numbered ? first_word_and_rest(lines[index]).second : lines[index];
    add(exact_, name);
    if (from_one_) add(exact_, lines[index]);  // "1 dollar", "2 dollars"
    if (const auto [word, rest] = first_word_and_rest(name); is_wordnet_id(word) && !rest.empty()) {
      add(exact_, word);
      add(exact_, name = rest);
    }
    add(loose_, loosened(name));
    for (const std::string& synonym : split(name, ',')) add(synonyms_, loosened(synonym));
    names_.push_back(std::move(name));
  }
}

std::vector<int> Labels::classes_named(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  for (const Index* index : {&loose_, &synonyms_}) {
    if (const auto found = index->find(loosened(name)); found != index->end()) return found->second;
  }
  return {};
}

bool Labels::could_be_label(const std::string& text) const {
  const auto number = parse_number(text);
  return (number && *number >= 0 && *number == std::floor(*number)) || is_wordnet_id(text) ||
         !classes_named(text).empty();
}

Labels read_labels(const Path& path) {
  constexpr std::size_t kMostClasses = 1'000'000;
  const std::vector<TextLine> rows = read_lines(path, kMostClasses);
  std::vector<std::string> lines;
  for (const TextLine& row : rows) {
    // A model that reads characters has "," for a class, but then has no such separator in its first row.
    const bool character = row.text.size() == 1 && rows.front().text.find(row.text, 1) == std::string::npos;
    if (character || !is_empty_row(row)) lines.emplace_back(character ? row.text : bare(row.text));
  }
  if (lines.empty()) throw bad_input(path.string() + ": holds no labels; it needs one class name a line");
  const std::vector<std::string> turned = without_headings(last_column_first(lines));
  lines = without_headings(std::move(lines));
  return Labels(!is_numbered(lines) && is_numbered(turned) ? turned : lines);
}

}  // namespace nndyno

#include "nndyno/data/labels.h"

#include "nndyno/core/text.h"

namespace nndyno {
namespace {

std::string loosened(std::string_view name) {
  std::string loose = lowercase(trim(name));
  std::ranges::replace(loose, '_', ' ');
  return loose;
}

// "n01440764 tench" gives {"n01440764", "tench"}.
std::pair<std::string, std::string> first_word_and_rest(const std::string& line) {
  const std::size_t end = std::min(line.size(), line.find_first_of(" \t:,"));
  return {line.substr(0, end), std::string(trim(std::string_view(line).substr(std::min(line.size(), end + 1))))};
}

bool is_numbered(const std::vector<std::string>& lines) {
  for (std::int64_t i = 0; i < std::ssize(lines); ++i) {
    const auto [word, rest] = first_word_and_rest(lines[i]);
    if (parse_integer(word) != i || rest.empty()) return false;
  }
  return true;
}

}  // namespace

bool is_wordnet_id(const std::string& word) {
  return word.size() == 9 && word[0] == 'n' && parse_integer(word.substr(1));
}

std::vector<TextLine> read_lines(const Path& path) {
  const FileBytes file(path);
  std::string_view text = file.text();
  if (text.find('\0') != std::string_view::npos) throw bad_input(path.string() + ": not UTF-8 text; save it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<TextLine> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (!trim(line).empty()) lines.push_back({number, std::string(trim(line))});
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

Labels::Labels(const std::vector<std::string>& lines) {
  const bool numbered = is_numbered(lines);
  for (int index = 0; index < std::ssize(lines); ++index) {
    const auto add = [&](Index& to, const std::string& key) {
      if (to[key].empty() || to[key].back() != index) to[key].push_back(index);
    };
    std::string name = numbered ? first_word_and_rest(lines[index]).second : lines[index];
    add(exact_, name);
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

Labels read_labels(const Path& path) {
  std::vector<std::string> lines;
  for (TextLine& line : read_lines(path)) lines.push_back(std::move(line.text));
  if (lines.empty()) throw bad_input(path.string() + ": holds no labels; it needs one class name a line");
  return Labels(lines);
}

}  // namespace nndyno

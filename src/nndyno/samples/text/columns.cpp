#include "nndyno/samples/text/columns.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"

namespace nndyno::tables {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Columns = std::vector<std::size_t>;

constexpr std::string_view kTextNames =
    " text texts sentence sentences prompt review reviewtext content body document input inputtext question query tweet"
    " comment commenttext message utterance passage ";
constexpr std::string_view kPairNames =
    " sentence1 sentence2 premise hypothesis question1 question2 text1 text2 texta textb sentencea sentenceb"
    " text textpair question context question sentence question passage query passage query document ";
constexpr std::string_view kFirstLabelNames = " label labels goldlabel ";
constexpr std::string_view kOtherLabelNames =
    " class target category sentiment intent topic truth labelname labeltext ";
// These tell about a text. If one is all that is left, the text is more likely missing or unread.
constexpr std::string_view kNoteNames =
    " id idx uid uuid guid source url lang language split date author user role file filename path ";

std::string plain_name(std::string_view name) {
  std::string plain = lowercase(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return plain;
}

bool is_among(std::string_view name, std::string_view list) {
  return name.size() < 64 && list.find(" " + plain_name(name) + " ") != std::string_view::npos;
}

// A language that is written without spaces shows by its letters, and a chat in JSON by its quotes.
bool may_be_prose(const std::string& cell) {
  return std::ranges::any_of(cell, [](unsigned char c) { return c == ' ' || c == '"' || c >= 0x80; });
}

class Chooser {
 public:
  Chooser(std::vector<std::string> names, const Rows& rows) : rows_(rows) {
    chosen_.count = names.empty() ? rows.at(0).size() : names.size();
    chosen_.names = std::move(names);
  }

  ChosenColumns choose(const TextColumns& asked) {
    require(asked.texts.size() <= 2, "--text-column names one column, or two for a pair");
    for (const std::string& name : asked.texts) chosen_.texts.push_back(find(name, "--text-column"));
    if (asked.label) chosen_.label = find(*asked.label, "--label-column");
    if (chosen_.texts.empty()) chosen_.texts = find_texts();
    if (!chosen_.label) chosen_.label = find_label();
    return chosen_;
  }

 private:
  // Of those that are not yet chosen.
  template <class Test>
  Columns where(const Test& test) const {
    Columns columns;
    for (std::size_t i = 0; i < chosen_.count; ++i) {
      if (i != chosen_.label && std::ranges::count(chosen_.texts, i) == 0 && test(i)) columns.push_back(i);
    }
    return columns;
  }

  Columns named(std::string_view list) const {
    return where([&](std::size_t i) { return !chosen_.names.empty() && is_among(chosen_.names[i], list); });
  }

  template <class Test>
  Columns with_a_cell(const Test& test) const {
    return where([&](std::size_t i) {
      const bool label = !chosen_.names.empty() && is_usual_name(chosen_.names[i]);
      return !label && std::ranges::any_of(rows_, [&](const auto& row) { return test(row[i]); });
    });
  }

  Error refusal(const std::string& cause) const {
    std::vector<std::string> all;
    all.reserve(chosen_.count);
    for (std::size_t i = 0; i < chosen_.count; ++i) {
      all.push_back(chosen_.name(i));
    }
    return bad_input(
        fmt::format("{}. Its columns are {}; choose with --text-column and --label-column", cause, some_of(all, 12)));
  }

  std::size_t find(const std::string& name, std::string_view flag) const {
    const std::vector<std::string>& names = chosen_.names;
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find_if(names, [&](auto& own) { return same_name(own, name); });
    if (found != names.end()) return found - names.begin();
    const std::int64_t number = parse_integer(name).value_or(0);
    if (number >= 1 && std::cmp_less_equal(number, chosen_.count)) return number - 1;
    throw refusal(fmt::format("it has no column '{}' for {}", name, flag));
  }

  // As a label does, or the name of a source.
  bool mostly_repeats(std::size_t column) const {
    std::set<std::string_view> seen;
    for (const auto& row : rows_) seen.insert(row[column]);
    return 3 * seen.size() <= 2 * rows_.size();
  }

  std::size_t bytes_in(std::size_t column) const {
    std::size_t bytes = 0;
    for (const auto& row : rows_) bytes += row[column].size();
    return bytes;
  }

  // The only column of words, or the only one of prose if each other looks like labels or is shorter, as ids are.
  Columns by_contents() const {
    Columns words = with_a_cell([](const std::string& cell) { return !cell.empty() && !parse_number(cell); });
    Columns prose = with_a_cell(may_be_prose);
    if (prose.size() != 1) return words;
    const bool plain = !mostly_repeats(prose[0]) && std::ranges::all_of(words, [&](std::size_t other) {
      return other == prose[0] || mostly_repeats(other) || bytes_in(other) < bytes_in(prose[0]);
    });
    return plain ? prose : words;
  }

  Columns find_texts() const {
    const std::vector<std::string> pairs = split(trim(kPairNames), ' ');
    Columns found;
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const Columns first = named(" " + pairs[i] + " ");
      const Columns second = named(" " + pairs[i + 1] + " ");
      if (first.empty() || second.empty()) continue;
      found.insert(found.end(), first.begin(), first.end());
      found.insert(found.end(), second.begin(), second.end());
    }
    if (found.size() == 2) return found;
    if (found.empty()) found = named(kTextNames);
    if (found.empty()) found = by_contents();
    if (found.size() != 1 || std::ranges::count(named(kNoteNames), found[0]) > 0)
      throw refusal("it is unclear which column is the text");
    return found;
  }

  // Without a header, a column of labels is one whose values repeat.
  std::optional<std::size_t> find_label() const {
    Columns found = named(kFirstLabelNames);
    if (found.empty()) found = named(kOtherLabelNames);
    if (chosen_.names.empty()) {
      found = where([&](std::size_t i) {
        std::set<std::string_view> seen;
        return std::ranges::any_of(rows_, [&](auto& row) { return !row[i].empty() && !seen.insert(row[i]).second; });
      });
    }
    if (found.size() > 1) throw refusal("it is unclear which column is the label");
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  const Rows& rows_;
  ChosenColumns chosen_;
};

}  // namespace

bool same_name(std::string_view a, std::string_view b) { return plain_name(a) == plain_name(b); }

bool is_usual_text_name(std::string_view name) { return is_among(name, kTextNames) || is_among(name, kPairNames); }

bool is_usual_name(std::string_view name) {
  return is_usual_text_name(name) || is_among(name, kFirstLabelNames) || is_among(name, kOtherLabelNames);
}

std::string ChosenColumns::name(std::size_t column) const {
  return names.empty() || names[column].empty() ? std::to_string(column + 1) : fmt::format("'{:.60}'", names[column]);
}

std::string ChosenColumns::description() const {
  const std::string text = texts.size() == 1 ? "text from column " + name(texts[0])
                                             : "text from columns " + name(texts[0]) + " and " + name(texts[1]);
  return label ? text + ", labels from column " + name(*label) : text;
}

ChosenColumns choose_columns(std::vector<std::string> names, const Rows& rows, const TextColumns& asked) {
  return Chooser(std::move(names), rows).choose(asked);
}

}  // namespace nndyno::tables

#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nndyno {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

// Each takes the whole text or gives nothing.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);  // finite only
std::optional<bool> parse_bool(std::string_view text);      // true, on, yes, 1 and their opposites

// The candidate that `word` is most likely a slip for, if any is near.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

// "did you mean 'x'? Valid: a, b, x"
std::string name_advice(std::string_view word, const std::vector<std::string>& candidates);
// "unknown WHAT 'word'; " and that advice
std::string unknown_name(std::string_view what, std::string_view word, const std::vector<std::string>& candidates);

// The fewest insertions, deletions and substitutions that turn one sequence into the other.
template <class Sequence>
std::size_t edit_distance(const Sequence& a, const Sequence& b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (std::size_t i = 0; i < a.size(); ++i) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t substituted = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min(substituted, std::min(row[j], row[j + 1]) + 1);
    }
  }
  return row.back();
}

}  // namespace nndyno

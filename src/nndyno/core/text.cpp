#include "nndyno/core/text.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <sstream>

#include "nndyno/core/wording.h"

namespace nndyno {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (;;) {
    const auto end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The NDK's from_chars reads no double.
std::optional<double> parse_number(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> std::noskipws >> value) || !stream.eof() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "on" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "off" || word == "no" || word == "0") return false;
  return std::nullopt;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lower = lowercase(word);
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(2, lower.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = lowercase(candidate);
    std::size_t distance = edit_distance(lower, other);
    // "num_threads" is a slip for "threads", though four edits away.
    const bool nested = lower.find(other) != std::string::npos || other.find(lower) != std::string::npos;
    if (nested && std::min(lower.size(), other.size()) >= 3) distance = std::min<std::size_t>(distance, 2);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string name_advice(std::string_view word, const std::vector<std::string>& candidates) {
  if (candidates.empty()) return "there are none";
  const auto guess = nearest(word, candidates);
  return (guess ? "did you mean '" + *guess + "'? Valid: " : "valid: ") + some_of(candidates, 40);
}

std::string unknown_name(std::string_view what, std::string_view word, const std::vector<std::string>& candidates) {
  return "unknown " + std::string(what) + " '" + std::string(word) + "'; " + name_advice(word, candidates);
}

}  // namespace nndyno

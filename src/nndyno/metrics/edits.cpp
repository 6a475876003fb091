#include "nndyno/metrics/edits.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "nndyno/core/text.h"

namespace nndyno {

// Ukkonen's method: for each count of edits in turn, how far into the truth each diagonal can be followed.
std::int64_t count_edits(std::span<const std::uint32_t> truth, std::span<const std::uint32_t> answer) {
  const std::int64_t rows = std::ssize(truth);
  const std::int64_t columns = std::ssize(answer);
  std::vector<std::int64_t> store(rows + columns + 3, -2);
  std::int64_t* const reach = store.data() + rows + 1;
  reach[0] = -1;
  for (std::int64_t edits = 0;; ++edits) {
    const std::int64_t spare = std::max(rows, columns) - edits;  // a diagonal further from the last leads nowhere
    const std::int64_t low = std::max({-edits, -rows, columns - rows - spare});
    const std::int64_t high = std::min({edits, columns, columns - rows + spare});
    for (std::int64_t diagonal = low, left = reach[low - 1]; diagonal <= high; ++diagonal) {
      std::int64_t row =
          std::min({std::max({left, reach[diagonal] + 1, reach[diagonal + 1] + 1}), rows, columns - diagonal});
      while (row < rows && row + diagonal < columns && truth[row] == answer[row + diagonal]) ++row;
      left = std::exchange(reach[diagonal], row);
    }
    if (reach[columns - rows] == rows) return edits;
  }
}

std::int64_t count_edits(const std::vector<std::string>& truth, const std::vector<std::string>& answer) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  const auto numbered = [&](const std::vector<std::string>& words) {
    std::vector<std::uint32_t> all(words.size());
    std::ranges::transform(words, all.begin(), [&](const std::string& word) {
      return numbers.try_emplace(word, numbers.size()).first->second;
    });
    return all;
  };
  const std::vector<std::uint32_t> ours = numbered(answer);
  return count_edits(numbered(truth), ours);
}

std::vector<std::pair<std::string, std::string>> aligned_words(const std::vector<std::string>& truth,
                                                               const std::vector<std::string>& answer,
                                                               std::size_t most) {
  constexpr std::ptrdiff_t kLead = 3;
  const std::size_t first =
      std::max<std::ptrdiff_t>(std::ranges::mismatch(truth, answer).in1 - truth.begin() - kLead, 0);
  std::span theirs = std::span(truth).subspan(first, std::min(truth.size() - first, 3 * most));
  std::span ours = std::span(answer).subspan(first, std::min(answer.size() - first, 3 * most));
  std::vector<std::pair<std::string, std::string>> pairs;
  while (pairs.size() < most && !(theirs.empty() && ours.empty())) {
    const std::size_t edits = edit_distance(theirs, ours);
    const bool both = !theirs.empty() && !ours.empty() &&
                      edit_distance(theirs.subspan(1), ours.subspan(1)) + (theirs[0] == ours[0] ? 0 : 1) == edits;
    const bool deleted = !both && !theirs.empty() && edit_distance(theirs.subspan(1), ours) < edits;
    pairs.emplace_back(both || deleted ? theirs[0] : "", deleted ? "" : ours[0]);
    if (both || deleted) theirs = theirs.subspan(1);
    if (!deleted) ours = ours.subspan(1);
  }
  return pairs;
}

}  // namespace nndyno

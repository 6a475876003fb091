// How a text differs from its truth, word by word or letter by letter.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace nndyno {

// The fewest substitutions, deletions and insertions. Its time grows with the square of that count, and hardly with the
// length, so that hours of speech can be one text.
std::int64_t count_edits(std::span<const std::uint32_t> truth, std::span<const std::uint32_t> answer);
std::int64_t count_edits(const std::vector<std::string>& truth, const std::vector<std::string>& answer);

// Pairs up the words from a little before the first that differs, for up to `most` pairs. A word that the other side
// lacks goes with an empty one.
std::vector<std::pair<std::string, std::string>> aligned_words(const std::vector<std::string>& truth,
                                                               const std::vector<std::string>& answer,
                                                               std::size_t most);

}  // namespace nndyno

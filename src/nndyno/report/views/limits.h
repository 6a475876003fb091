// What became of the limits, and of the verdicts that a doubt voids.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

inline constexpr const char* kCannotTell = "cannot tell";

// The word for a verdict in a table.
template <class Compared, class Verdict>
std::string verdict_word(const Compared& compared, Verdict verdict) {
  return std::string(compared.cannot_tell ? kCannotTell : name_of(verdict));
}

// "cannot tell: how `ours` compares with `theirs` on time: CAUSE"
Line void_line(std::string_view aspect, const std::string& ours, const std::string& theirs, const std::string& cause);

// Why there is no verdict, if the document failed only for limits that could not be judged.
std::optional<std::string> why_no_verdict(const Document& document);

// The bounds that the document's results were held to, as flags. Margins are not among them.
std::vector<std::string> bounds_in(const Document& document);

// A sentence for each of the first few limits on quality that these results kept.
Page kept_lines(const std::vector<const Result*>& results);

}  // namespace nndyno

#include "nndyno/report/views/limits.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/document.h"
#include "nndyno/result/figures.h"

namespace nndyno {

Line void_line(std::string_view aspect, const std::string& ours, const std::string& theirs, const std::string& cause) {
  return {fmt::format("{}: {} against {} on {}: {}", kCannotTell, ours, theirs, aspect, cause), Tone::warning};
}

std::optional<std::string> why_no_verdict(const Document& document) {
  const auto failed = [](const Result& result) { return exit_status(result) != 0 && !result.cannot_tell(); };
  const auto first = std::ranges::find_if(document.results, &Result::cannot_tell);
  if (first == document.results.end() || std::ranges::any_of(document.results, failed)) return std::nullopt;
  return fmt::format("{}: {}", subject_of(*first), first->reason.value_or(""));
}

std::vector<std::string> bounds_in(const Document& document) {
  const Asked asked = asked_of(document);
  std::vector<std::string> bounds;
  const auto add = [&](std::optional<double> value, const char* flag, double scale, const char* unit) {
    if (value) bounds.push_back(fmt::format("{} {:g}{}", flag, scale * *value, unit));
  };
  add(asked.max_error, "--max-error", 100, "%");
  add(asked.max_drop, "--max-drop", 100, "%");
  add(asked.min_accuracy, "--min-accuracy", 100, "%");
  add(asked.max_latency_ns, "--max-latency", 1e-6, "ms");
  add(asked.max_memory_bytes, "--max-memory", 1e-6, "MB");
  if (asked.bounds) bounds.push_back(*asked.bounds);
  return bounds;
}

Page kept_lines(const std::vector<const Result*>& results) {
  constexpr std::size_t kMostLines = 3;
  std::multimap<bool, Line, std::greater<>> lines;  // those that the samples leave open come first
  for (const Result* result : results) {
    for (const LimitCheck& check : result->limits.value_or(std::vector<LimitCheck>())) {
      const auto figure = std::ranges::find(figure_table(), check.figure, &Figure::key);
      if (check.ruling != Ruling::kept || figure == figure_table().end() || figure->aspect() != Aspect::quality)
        continue;
      const bool open = check.open.has_value();
      lines.emplace(open,
                    Line{fmt::format("{}: {}", subject_of(*result), check.why), open ? Tone::warning : Tone::plain});
    }
  }
  Page page;
  for (const auto& [open, line] : lines) {
    if (page.size() < kMostLines) page.emplace_back(line);
  }
  return page;
}

}  // namespace nndyno

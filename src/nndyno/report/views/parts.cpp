#include "nndyno/report/views/parts.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/report/panels.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/outcome.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

std::string last_lines(const std::string& text, std::size_t count) {
  constexpr std::size_t kLineLength = 300;
  std::vector<std::string> lines = split(text, '\n');
  if (lines.size() > count) lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(count));
  for (std::string& line : lines) line.resize(std::min(line.size(), kLineLength));
  return join(lines, "\n");
}

bool left_remains(const Result& result) {
  return result.fault && (result.fault->kind == ErrorKind::crashed || result.fault->kind == ErrorKind::hung);
}

// An absent accelerator turns every model down in the same words, and a bad file or flag fails on every target. Saying
// so once is enough.
std::vector<std::vector<const Result*>> problems_of(const Document& document) {
  std::vector<std::vector<const Result*>> problems;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::map<std::tuple<std::string, Status, std::string>, std::size_t> of_models;
  for (const Result& result : document.results) {
    if (result.status == Status::ok || result.status == Status::interrupted) continue;
    std::size_t place = problems.size();
    if (result.status == Status::disconnected) place = places.try_emplace({"", result.device}, place).first->second;
    if (result.status == Status::skipped || result.support == Support::unsupported) {
      place = places.try_emplace({place_of(result), result.reason.value_or("")}, place).first->second;
    } else if (result.fault && result.status != Status::disconnected && !left_remains(result)) {
      place = of_models.try_emplace({result.name, result.status, result.reason.value_or("")}, place).first->second;
    }
    problems.resize(std::max(problems.size(), place + 1));
    problems[place].push_back(&result);
  }
  return problems;
}

std::string problem_text(const std::vector<const Result*>& alike) {
  const Result& result = *alike.front();
  std::string text = subject_of(result);
  if (std::ranges::all_of(alike, [&](const Result* other) { return other->name == result.name; })) {
    for (const Result* other : std::span(alike).subspan(1)) text += " and " + place_of(*other);
  } else {
    text += fmt::format(", and {} more", alike.size() - 1);
  }
  const std::string reason = result.reason.value_or("");
  return reason.starts_with(text + ": ") ? reason : text + ": " + reason;
}

Line problem_line(const std::vector<const Result*>& alike) {
  const Result& result = *alike.front();
  return {fmt::format("{}: {}", result.cannot_tell() ? kCannotTell : name_of(result.status), problem_text(alike)),
          result.status == Status::skipped ? Tone::plain : Tone::bad};
}

}  // namespace

Page joined(std::initializer_list<Page> pages) {
  Page whole;
  for (const Page& page : pages) whole.insert(whole.end(), page.begin(), page.end());
  return whole;
}

TimeUnit TimeUnit::of(const Document& document) {
  double shortest = 1e9;
  for (const Result& result : document.results) {
    if (result.latency) shortest = std::min(shortest, result.latency->median_ns);
  }
  return suiting(shortest);
}

std::string TimeUnit::operator()(std::optional<double> time_ns) const {
  return time_ns ? figure_text(*time_ns / nanoseconds) : "-";
}

std::string figure_text(double value) {
  const int decimals = std::isnormal(value) ? 2 - static_cast<int>(std::floor(std::log10(std::fabs(value)))) : 0;
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string bytes_text(std::int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (std::fabs(size) < 1e3) return fmt::format("{} B", bytes);
  if (std::fabs(size) < 1e6) return figure_text(size / 1e3) + " kB";
  return std::fabs(size) < 1e9 ? figure_text(size / 1e6) + " MB" : figure_text(size / 1e9) + " GB";
}

std::string percent_text(double share) { return fmt::format("{:.{}f}%", 100 * share, std::fabs(share) < 0.01 ? 2 : 1); }

std::string count_text(std::int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string exact_text(std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; }

std::string shortened(const std::string& name, std::size_t size) {
  return name.size() <= size ? name : std::string(utf8_prefix(name, size)) + "...";
}

std::string place_of(const Result& result) {
  return result.device.empty() || result.device == "local" ? result.target : result.target + " (" + result.device + ")";
}

std::string subject_of(const Result& result) {
  return result.target.empty() ? result.name : result.name + " on " + place_of(result);
}

void add_remains(Page& page, const std::string& subject, const Fault& fault) {
  constexpr std::size_t kFrames = 12;
  if (fault.kind != ErrorKind::crashed && fault.kind != ErrorKind::hung) return;
  if (fault.stack || fault.stderr_tail) page.emplace_back(Line{"What " + subject + " left behind:"});
  if (auto stack = fault.stack) {
    stack->resize(std::min(stack->size(), kFrames));
    page.emplace_back(Verbatim{"at " + join(*stack, "\nat ")});
  }
  if (fault.stderr_tail) page.emplace_back(Verbatim{last_lines(*fault.stderr_tail, 8)});
}

Page failure_lines(const Document& document) {
  constexpr std::size_t kMost = 3;
  constexpr std::size_t kLength = 600;  // the details then have the whole
  Page page;
  std::int64_t others = 0;
  for (const std::vector<const Result*>& alike : problems_of(document)) {
    if (alike.front()->status == Status::skipped) continue;
    if (page.size() == kMost) {
      others += std::ssize(alike);
    } else {
      page.emplace_back(Line{shortened(problem_line(alike).text, kLength), Tone::bad});
    }
  }
  if (others > 0) page.emplace_back(Line{fmt::format("and {} more, named below", others), Tone::bad});
  if (const auto stopped = std::ranges::count(document.results, Status::interrupted, &Result::status); stopped > 0)
    page.emplace_back(
        Line{"interrupted: " + count_text(stopped, "result is", "results are") + " incomplete", Tone::bad});
  return page;
}

std::vector<std::string> reasons_for_status(const Document& document) {
  std::vector<std::string> reasons;
  for (const std::vector<const Result*>& alike : problems_of(document)) {
    if (exit_status(*alike.front()) != 0 && alike.front()->reason) reasons.push_back(problem_text(alike));
  }
  for (const Result& result : document.results) {
    if (result.status == Status::interrupted && result.reason) reasons.push_back(problem_text({&result}));
  }
  return reasons;
}

Table trimmed(Table table, std::initializer_list<std::string_view> dispensable) {
  const auto drop = [&](std::ptrdiff_t column) {
    table.columns.erase(table.columns.begin() + column);
    for (auto& row : table.rows) row.erase(row.begin() + column);
  };
  for (auto& row : table.rows) row.resize(table.columns.size());
  for (std::ptrdiff_t column = std::ssize(table.columns) - 1; column > 0; --column) {
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[column].empty() || row[column] == "-"; }))
      drop(column);
  }
  for (const std::string_view title : dispensable) {
    const auto column = std::ranges::find(table.columns, title, &Column::title);
    if (column != table.columns.end() && panels_of(table).size() > 1) drop(column - table.columns.begin());
  }
  return table;
}

Line tally_line(const Document& document) {
  std::map<Status, int> counts;
  for (const Result& result : document.results) ++counts[result.status];
  const auto unchecked = has_doubt(document.warnings, Doubt::no_golden_outputs)
                             ? std::ranges::count_if(document.results, ran_unchecked)
                             : 0;
  std::vector<std::string> parts{fmt::format("{} passed", counts[Status::ok] - unchecked)};
  if (unchecked > 0) parts.push_back(fmt::format("{} ran unchecked", unchecked));
  bool clean = true;
  for (const auto& [status, count] : counts) {
    if (status != Status::ok) parts.push_back(fmt::format("{} {}", count, name_of(status)));
    clean = clean && (status == Status::ok || status == Status::skipped);
  }
  return {join(parts), !clean ? Tone::bad : unchecked > 0 ? Tone::warning : Tone::good};
}

Table matrix_of(const Document& document, const std::function<std::string(const Result&)>& cell_of) {
  Table table{{{"model"}}};
  std::map<std::string, std::size_t> rows;
  for (const Result& result : document.results) {
    const std::string target = result.test ? result.test->target : result.target;
    const std::string title = place_of({.target = target.empty() ? "file" : target, .device = result.device});
    const auto column = std::ranges::find(table.columns.begin() + 1, table.columns.end(), title, &Column::title) -
                        table.columns.begin();
    if (column == std::ssize(table.columns)) table.columns.push_back(outcome_column(title));
    const std::size_t place = rows.try_emplace(result.name, table.rows.size()).first->second;
    if (place == table.rows.size()) table.rows.push_back({result.name});
    table.rows[place].resize(table.columns.size(), "-");
    // Where a target is given twice, its failure shows.
    std::string& cell = table.rows[place][column];
    if (cell == "-" || (result.status != Status::ok && result.status != Status::skipped)) cell = cell_of(result);
  }
  for (auto& row : table.rows) row.resize(table.columns.size(), "-");
  return table;
}

Page brief_problems(const Document& document) {
  constexpr std::size_t kMost = 20;
  const std::vector<std::vector<const Result*>> problems = problems_of(document);
  Page page;
  std::size_t others = 0;
  for (std::size_t said = 0; const std::vector<const Result*>& alike : problems) {
    if (++said > kMost) {
      others += alike.size();
      continue;
    }
    page.emplace_back(problem_line(alike));
    if (const Result& result = *alike.front(); left_remains(result) && result.fault->stderr_tail) {
      page.insert(page.end(), {Line{"The last output of " + subject_of(result) + ":"},
                               Verbatim{last_lines(*result.fault->stderr_tail, 3)}});
    }
  }
  if (others > 0) page.emplace_back(Line{fmt::format("and {} more, which --details names", others), Tone::bad});
  add_warnings(page, document);
  return page;
}

void add_problems(Page& page, const Document& document) {
  for (const std::vector<const Result*>& alike : problems_of(document)) {
    page.emplace_back(problem_line(alike));
    if (const Result& result = *alike.front(); result.fault) add_remains(page, subject_of(result), *result.fault);
  }
  add_warnings(page, document);
}

}  // namespace nndyno

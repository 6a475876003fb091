// Pieces that several commands' pages have in common.
#pragma once

#include <functional>

#include "nndyno/report/report.h"
#include "nndyno/result/figures.h"

namespace nndyno {

inline constexpr std::string_view kWarningPrefix = "warning: ";

Page joined(std::initializer_list<Page> pages);

// One unit for all the times in a table.
struct TimeUnit {
  std::string name;
  double nanoseconds = 1;

  static TimeUnit suiting(double time_ns) { return time_ns < 1e5 ? TimeUnit{"µs", 1e3} : TimeUnit{"ms", 1e6}; }
  // The unit that suits the shortest median.
  static TimeUnit of(const Document& document);

  std::string operator()(std::optional<double> time_ns) const;
};

// At least three significant figures, and no exponent.
std::string figure_text(double value);
std::string bytes_text(std::int64_t bytes);
std::string percent_text(double share);

// "1 run", "2 runs"
std::string count_text(std::int64_t count, std::string_view one, std::string_view many = {});

// In full, for CSV; empty if absent.
std::string exact_text(std::optional<double> value);

// A tensor's or a node's name, cut to fit a table. Converters make names of hundreds of characters.
std::string shortened(const std::string& name, std::size_t size = 60);

// The target, and the device unless that is the local one.
std::string place_of(const Result& result);

// "net on litert:xnnpack"
std::string subject_of(const Result& result);

// The compile cache's figures, if any result has them.
void add_cache_table(Page& page, const Document& document);

// The stack and the last output of a worker that crashed or hung.
void add_remains(Page& page, const std::string& subject, const Fault& fault);

// The first few of the results that failed, and why.
Page failure_lines(const Document& document);

// Why the exit status is not 0, with each cause once.
std::vector<std::string> reasons_for_status(const Document& document);

// Without the columns after the first that have no value, and then without those named, in turn, until it fits a page.
Table trimmed(Table table, std::initializer_list<std::string_view> dispensable = {});

// "3 passed, 1 crashed"
Line tally_line(const Document& document);

// A row for each model and a column for each target and device.
Table matrix_of(const Document& document, const std::function<std::string(const Result&)>& cell_of);

// Why each result that is not ok is not, and then every warning.
void add_problems(Page& page, const Document& document);
// The same for the short page: of a long list only the first, and of a crash only its last words.
Page brief_problems(const Document& document);
// Those that repeat are grouped, and the accelerators' hardware comes before them.
void add_warnings(Page& page, const Document& document);

}  // namespace nndyno

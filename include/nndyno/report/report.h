// A document as people and other tools read it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nndyno/result/document.h"

namespace nndyno {

struct Column {
  std::string title;
  bool numeric = false;  // aligned to the right, and in CSV not guarded as text is
  bool outcome = false;  // each cell begins with a status or a verdict
  bool operator==(const Column&) const = default;
};

inline Column outcome_column(std::string title) { return {.title = std::move(title), .outcome = true}; }

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  // a row may end early
  bool operator==(const Table&) const = default;
};

enum class Tone { plain, heading, good, warning, bad };

struct Line {
  std::string text;
  Tone tone = Tone::plain;
  bool operator==(const Line&) const = default;
};

// Text that keeps its line breaks, such as a runtime's log.
struct Verbatim {
  std::string text;
  bool operator==(const Verbatim&) const = default;
};

using Block = std::variant<Line, Table, Verbatim>;
using Page = std::vector<Block>;

std::string to_text(const Page& page, bool colour = false);
std::string to_markdown(const Page& page);
std::string to_csv(const Table& table);

// With each control character spelt out, so that a name cannot move the cursor.
std::string printable(std::string_view text);

bool can_show(const std::string& command);

// The document for people, as its command shows it with --details.
Page page_of(const Document& document);

// As its command shows it by default: the answer, one table, what was run, and whatever failed or was warned of.
Page brief_page_of(const Document& document);

// The document for spreadsheets: figures in full, with their units in the titles.
Table table_of(const Document& document);

// One page that needs nothing else. Its words and tables are plain HTML, and its own script draws the charts.
std::string to_html(std::span<const Document> documents);

// A suite for each target, with a case for each result. A failed check is a failure, and a fault is an error.
std::string to_junit(const Document& document);

// The latencies as the JSON of Google Benchmark. Each process is a repetition.
std::string to_google_benchmark(std::span<const Document> documents);

// A bench result as the benchmark_results.json of ExecuTorch's minibench.
std::string to_minibench_json(const Document& document);

// A suite's result as the CSV that MLTS's generate_result.py reads.
std::string to_mlts_csv(const Document& document);

// Each profile's typical run in the Chrome trace format, which Perfetto opens. Each result is a process.
std::string to_trace_json(const Document& document);

// The figures of each layer of the last model of a `profile` or a `diff`, which these viewers lay over its graph.
std::string to_netron_attachment(const Document& document);
std::string to_model_explorer_data(const Document& document);

}  // namespace nndyno

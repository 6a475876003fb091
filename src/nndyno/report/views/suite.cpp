#include <fmt/format.h>

#include <cmath>
#include <set>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostDetailed = 8;

// Over the whole count, as MLTS gives it.
std::optional<double> population_deviation(const Latency& latency) {
  const auto count = static_cast<double>(latency.count);
  return latency.stddev_ns ? std::optional(*latency.stddev_ns * std::sqrt((count - 1) / count)) : std::nullopt;
}

// The worst over the outputs.
std::optional<double> worst(const Result& result, double TensorError::* figure) {
  std::optional<double> largest;
  for (const OutputCheck& check : result.output_checks.value_or(std::vector<OutputCheck>())) {
    if (check.error.non_finite > 0) return std::nan("");
    if (!check.error.mismatch) largest = std::max(largest.value_or(0), check.error.*figure);
  }
  return largest;
}

std::string two_figures(std::optional<double> error) { return error ? fmt::format("{:.2g}", *error) : "-"; }

std::string evaluator_text(const Result& result) {
  std::vector<std::string> parts;
  for (const EvaluatorKind& kind : all_evaluators()) {
    for (const std::string& key : kind.shown) {
      if (const auto value = metric(result, key)) parts.push_back(fmt::format("{} {:.3g}", key, *value));
    }
  }
  return join(parts);
}

Table test_table(const Document& document, const TimeUnit& unit) {
  Table table{{{"test"}, {"target"}, outcome_column("status")}};
  for (const char* title : {"median", "mean", "sd", "runs", "speed-up", "max error", "MSE"})
    table.columns.push_back({title, true});
  table.columns.push_back({""});
  for (const Result& result : document.results) {
    if (result.status == Status::skipped || (result.status == Status::interrupted && !result.latency)) continue;
    auto& row = table.rows.emplace_back(std::vector{result.name, result.target, std::string(name_of(result.status))});
    if (!result.latency) continue;
    const auto speedup = metric(result, "speedup");
    row.insert(row.end(),
               {unit(result.latency->median_ns), unit(result.latency->mean_ns),
                unit(population_deviation(*result.latency)), std::to_string(result.latency->count),
                speedup ? figure_text(*speedup) + "x" : "-", two_figures(worst(result, &TensorError::max_abs)),
                two_figures(worst(result, &TensorError::mse)), evaluator_text(result)});
  }
  return table;
}

Line speedup_line(const Speedup& speedup) {
  constexpr std::size_t kMostNamed = 8;
  const Ratio time = Ratio{speedup.geometric_mean, speedup.low, speedup.high}.inverse();
  const std::string tests = speedup.tests.size() <= kMostNamed ? ": " + join(speedup.tests)
                                                               : " that have a baseline and passed on every target";
  return {fmt::format("{} is {}, by the geometric mean of {}{}",
                      place_of({.target = speedup.target, .device = speedup.device}), speed_text(time, "the baselines"),
                      count_text(std::ssize(speedup.tests), "test"), tests)};
}

Table listing(const Document& document) {
  Table table{{{"test"}, {"model"}}};
  for (const Result& result : document.results) table.rows.push_back({result.name, result.model.source});
  return table;
}

}  // namespace

Page suite_answer(const Document& document) {
  if (asked_of(document).only_list) return {};
  Page page = joined({{tally_line(document)}, failure_lines(document)});
  for (const Speedup& speedup : document.speedups.value_or(std::vector<Speedup>()))
    page.emplace_back(speedup_line(speedup));
  return page;
}

Page suite_summary(const Document& document) {
  if (asked_of(document).only_list) return {};
  return {matrix_of(document, [](const Result& result) {
    if (result.status == Status::skipped) return std::string("-");
    return std::string(name_of(result.status)) + (result.latency ? " " + duration_text(result.latency->median_ns) : "");
  })};
}

Outline suite_brief(const Document& document) {
  constexpr std::size_t kMostRows = 20;  // of more, only those that did not pass are news
  if (asked_of(document).only_list) return {.details = suite_details(document)};
  Outline brief{suite_answer(document), suite_summary(document), brief_problems(document)};
  if (std::get<Table>(brief.summary.front()).rows.size() > kMostRows) brief.summary.clear();
  if (std::ranges::any_of(document.results, [](const Result& any) { return !evaluator_text(any).empty(); }) &&
      !brief.summary.empty()) {
    const TimeUnit unit = TimeUnit::of(document);
    Table table = test_table(document, unit);
    std::ranges::find_if(table.columns, &Column::numeric)->title += " " + unit.name;
    brief.summary = {trimmed(table, {"sd", "mean", "runs", "MSE", "speed-up", "max error"})};
  }
  add_cache_table(brief.summary, document);
  return brief;
}

Page suite_details(const Document& document) {
  if (asked_of(document).only_list) {
    Page page{listing(document)};
    add_warnings(page, document);
    return page;
  }
  const TimeUnit unit = TimeUnit::of(document);
  Page page{Line{"suite, times in " + unit.name, Tone::heading}, test_table(document, unit)};
  add_cache_table(page, document);
  if (document.results.size() <= kMostDetailed) add_sample_tables(page, document, unit, subject_of);
  add_sample_lines(page, document);
  add_problems(page, document);
  return page;
}

Table suite_table(const Document& document) {
  if (asked_of(document).only_list) return listing(document);
  Table table = bench_columns(document);
  std::set<std::string> keys;
  for (const Result& result : document.results) {
    for (const auto& entry : result.metrics.value_or(std::map<std::string, double>())) keys.insert(entry.first);
  }
  for (const Column& column : table.columns) keys.erase(column.title);
  for (auto& row : table.rows) row.resize(table.columns.size());
  table.columns.insert(table.columns.end(), {{"max_error", true}, {"mse", true}});
  for (const std::string& key : keys) table.columns.push_back({key, true});
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Result& result = document.results[i];
    for (const auto figure : {&TensorError::max_abs, &TensorError::mse})
      table.rows[i].push_back(exact_text(worst(result, figure)));
    for (const std::string& key : keys) table.rows[i].push_back(exact_text(metric(result, key)));
  }
  add_origin_columns(table, document.results);
  return table;
}

}  // namespace nndyno

#include "nndyno/report/views/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"

namespace nndyno {
namespace {

std::string with_prefix(double value, const char* unit) {
  constexpr double kRoundsToOne = 0.9995;
  if (value == 0 || std::abs(value) >= kRoundsToOne) return fmt::format("{} {}", figure_text(value), unit);
  const bool milli = std::abs(value) >= kRoundsToOne / 1e3;
  return fmt::format("{} {}{}", figure_text(value * (milli ? 1e3 : 1e6)), milli ? "m" : "µ", unit);
}

std::string shapes_cell(const std::optional<std::vector<TensorInfo>>& tensors) {
  return tensors ? join(mapped(*tensors, [](const TensorInfo& info) { return info.name + " " + type_text(info); }))
                 : "";
}

}  // namespace

Figures figures_in(Section section, const Document& document) {
  const auto held = [&](const Figure* figure) {
    return std::ranges::any_of(document.results, [&](const Result& result) { return figure->of(result).has_value(); });
  };
  Figures figures;
  for (const Figure& figure : figure_table()) {
    const bool optional = section == Section::metrics || section == Section::samples;
    if (figure.section == section && (!optional || held(&figure))) figures.push_back(&figure);
  }
  const bool always = section == Section::latency || section == Section::costs;
  return always || std::ranges::any_of(figures, held) ? figures : Figures();
}

std::string value_text(const Figure& figure, std::optional<double> value, const TimeUnit* unit) {
  if (!value) return "-";
  switch (figure.unit) {
    case Unit::nanoseconds:
      return unit != nullptr ? (*unit)(value) : duration_text(*value);
    case Unit::bytes:
      return bytes_text(std::llround(*value));
    case Unit::joules:
      return with_prefix(*value, "J");
    case Unit::watts:
      return with_prefix(*value, "W");
    case Unit::count:
      return std::to_string(std::llround(*value));
    case Unit::share:
      return fmt::format("{:.1f}%", 100 * *value);
    default:
      return figure_text(*value);
  }
}

void add_titles(Table& table, const Figures& figures) {
  for (const Figure* figure : figures) {
    if (!figure->title.empty()) table.columns.push_back({figure->title, true});
    if (figure->interval) table.columns.push_back({"95% interval", true});
  }
}

void add_values(std::vector<std::string>& row, const Figures& figures, const Result& result, const TimeUnit& unit) {
  for (const Figure* figure : figures) {
    if (!figure->title.empty()) row.push_back(value_text(*figure, figure->of(result), &unit));
    if (!figure->interval) continue;
    const auto low = figure_named(figure->interval->first).of(result);
    const auto high = figure_named(figure->interval->second).of(result);
    row.push_back(low && high ? value_text(*figure, low, &unit) + " to " + value_text(*figure, high, &unit) : "-");
  }
}

void add_precision_column(Table& table, const std::vector<const Result*>& results, std::ptrdiff_t labels) {
  const auto precision = [](const Result* result) { return result->in_force ? result->in_force->precision : ""; };
  if (std::ranges::all_of(results, [&](const Result* one) { return precision(one) == precision(results.front()); }))
    return;
  table.columns.insert(table.columns.begin() + labels, {"precision"});
  for (std::size_t i = 0; i < results.size(); ++i)
    table.rows[i].insert(table.rows[i].begin() + labels,
                         precision(results[i]).empty() ? "unknown" : precision(results[i]));
}

void add_exact_columns(Table& table, const Figures& figures, const std::vector<Result>& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    table.rows[i].resize(table.columns.size());
    for (const Figure* figure : figures) table.rows[i].push_back(exact_text(figure->of(results[i])));
  }
  for (const Figure* figure : figures) table.columns.push_back({figure->key, true});
}

void add_origin_columns(Table& table, const std::vector<const Result*>& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Result& result = *results[i];
    table.rows[i].resize(table.columns.size());
    table.rows[i].insert(table.rows[i].end(),
                         {result.runtime ? result.runtime->version : "", shapes_cell(result.inputs),
                          shapes_cell(result.outputs), result.in_force ? result.in_force->precision : ""});
  }
  table.columns.insert(table.columns.end(), {{"runtime_version"}, {"input_shapes"}, {"output_shapes"}, {"precision"}});
}

void add_origin_columns(Table& table, const std::vector<Result>& results) {
  add_origin_columns(table, mapped(results, [](const Result& result) { return &result; }));
}

}  // namespace nndyno

#include "nndyno/report/views/energy.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/report/views/columns.h"

namespace nndyno {
namespace {

bool has_energy_verdict(const Result& result) {
  return result.comparison && result.energy && result.energy->ratio && result.energy->verdict;
}

std::string signed_percent(double ratio) { return (ratio >= 1 ? "+" : "") + percent_text(ratio - 1); }

std::optional<std::string> energy_interval(const Energy& energy) {
  if (!energy.ratio_low || !energy.ratio_high) return std::nullopt;
  return signed_percent(*energy.ratio_low) + " to " + signed_percent(*energy.ratio_high);
}

Line energy_verdict_line(const Result& result, const std::string& ours, const std::string& theirs) {
  const Energy& energy = *result.energy;
  const auto bounds = energy_interval(energy);
  const std::string interval = bounds ? "95% interval " + *bounds : "too few processes for an interval";
  if (energy.verdict == EnergyVerdict::same) {
    return {fmt::format("same energy: {} is within {:g}% of {} ({})", ours, 100 * result.comparison->margin, theirs,
                        interval)};
  }
  if (energy.verdict == EnergyVerdict::inconclusive) {
    return {fmt::format("inconclusive on energy: {} against {} is {} ({})", ours, theirs, signed_percent(*energy.ratio),
                        interval)};
  }
  return {fmt::format("{0} energy: {1} takes {2} {0} for each run than {3} ({4})", name_of(*energy.verdict), ours,
                      percent_text(std::abs(*energy.ratio - 1)), theirs, interval),
          energy.verdict == EnergyVerdict::less && result.status == Status::ok ? Tone::good : Tone::warning};
}

}  // namespace

void add_energy_table(Page& page, const Document& document, Column label_column, const Labeller& label_of) {
  const Figures figures = figures_in(Section::energy, document);
  const bool compared = std::ranges::any_of(document.results, has_energy_verdict);
  Table table{{std::move(label_column)}};
  add_titles(table, figures);
  if (compared) table.columns.insert(table.columns.end(), {{"change", true}, {"95% interval", true}, {"verdict"}});
  std::string source;
  for (const Result& result : document.results) {
    if (!result.energy) continue;
    const Energy& energy = *result.energy;
    source = fmt::format("Energy and power are net of idle, from {}, which covers {}.", energy.source, energy.covers);
    auto& row = table.rows.emplace_back(1, label_of(result));
    add_values(row, figures, result, {});
    if (has_energy_verdict(result)) {
      row.insert(row.end(), {signed_percent(*energy.ratio), energy_interval(energy).value_or("-"),
                             std::string(name_of(*energy.verdict))});
    }
    row.resize(table.columns.size());
  }
  if (table.rows.empty()) return;
  page.emplace_back(std::move(table));
  page.emplace_back(Line{source});
}

void add_energy_verdicts(Page& page, const Document& document, const Labeller& label_of) {
  for (const Result& result : document.results) {
    if (!has_energy_verdict(result)) continue;
    page.emplace_back(
        energy_verdict_line(result, label_of(result), label_of(document.results.at(result.comparison->baseline))));
  }
}

void add_energy_columns(Table& table, const Document& document) {
  const Figures figures = figures_in(Section::energy, document);
  if (figures.empty()) return;
  add_exact_columns(table, figures, document.results);
  table.columns.insert(table.columns.end(), {{"energy_verdict"}, {"energy_source"}});
  for (std::size_t i = 0; i < document.results.size(); ++i) {
    const Energy energy = document.results[i].energy.value_or(Energy());
    table.rows[i].insert(table.rows[i].end(),
                         {std::string(energy.verdict ? name_of(*energy.verdict) : ""), energy.source});
  }
}

}  // namespace nndyno

#include "nndyno/report/views/energy.h"

#include <fmt/format.h>

#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"

namespace nndyno {
namespace {

bool has_energy_verdict(const Result& result) {
  return result.comparison && result.energy && result.energy->ratio && result.energy->verdict;
}

Ratio energy_ratio(const Energy& energy) { return {*energy.ratio, energy.ratio_low, energy.ratio_high}; }

Line energy_verdict_line(const Result& result, const std::string& ours, const std::string& theirs) {
  if (result.energy->cannot_tell) return void_line("energy", ours, theirs, *result.energy->cannot_tell);
  const EnergyVerdict verdict = *result.energy->verdict;
  const std::string amount = times_text(energy_ratio(*result.energy), "the energy of " + theirs);
  if (verdict == EnergyVerdict::same)
    return {fmt::format("same energy within {:g}%: {} took {}", 100 * result.comparison->margin, ours, amount)};
  if (verdict == EnergyVerdict::inconclusive) return {fmt::format("inconclusive on energy: {} took {}", ours, amount)};
  return {fmt::format("{} energy: {} takes {}", name_of(verdict), ours, amount),
          verdict == EnergyVerdict::less && result.status == Status::ok ? Tone::good : Tone::warning};
}

}  // namespace

void add_energy_table(Page& page, const Document& document, Column label_column, const Labeller& label_of) {
  const Figures figures = figures_in(Section::energy, document);
  const bool compared = std::ranges::any_of(document.results, has_energy_verdict);
  Table table{{std::move(label_column)}};
  add_titles(table, figures);
  if (compared) table.columns.insert(table.columns.end(), {{"ratio", true}, {"95% interval", true}, {"verdict"}});
  for (const Result& result : document.results) {
    if (!result.energy) continue;
    const Energy& energy = *result.energy;
    auto& row = table.rows.emplace_back(1, label_of(result));
    add_values(row, figures, result, {});
    if (has_energy_verdict(result)) {
      std::ranges::move(times_cells(energy_ratio(energy)), std::back_inserter(row));
      row.push_back(verdict_word(energy, *energy.verdict));
    }
    row.resize(table.columns.size());
  }
  if (table.rows.empty()) return;
  page.emplace_back(std::move(table));
  add_energy_source(page, document);
}

void add_energy_source(Page& page, const Document& document) {
  const auto first = std::ranges::find_if(document.results, [](const Result& any) { return any.energy.has_value(); });
  if (first == document.results.end()) return;
  page.emplace_back(Line{fmt::format("Energy and power are net of idle, from {}, which covers {}.",
                                     first->energy->source, first->energy->covers)});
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

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/energy.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/speech.h"
#include "nndyno/report/views/sustained.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

std::set<const Result*> baselines_on(Basis basis, const Document& document) {
  std::set<const Result*> baselines;
  for (const Result& result : document.results) {
    if (result.comparison && result.comparison->of == basis)
      baselines.insert(&document.results.at(result.comparison->baseline));
  }
  return baselines;
}

std::vector<std::string> comparison_cells(const Result& result, Basis basis, const std::set<const Result*>& baselines) {
  if (!result.comparison || result.comparison->of != basis)
    return {"", "", baselines.contains(&result) ? "baseline" : ""};
  std::vector<std::string> cells = speed_cells(Ratio::of(*result.comparison));
  cells.push_back(verdict_word(*result.comparison, result.comparison->verdict));
  return cells;
}

bool at_rate(const Result& result) { return result.throughput && result.throughput->rate; }
bool missed_rate(const Result& result) { return result.throughput && result.throughput->kept == false; }

Table throughput_table(const Document& document, const TimeUnit& unit) {
  const bool rates = std::ranges::any_of(document.results, at_rate);
  const auto baselines = baselines_on(Basis::throughput, document);
  const Figures figures = figures_in(Section::throughput, document);
  Table table{{label_column(document)}};
  add_titles(table, figures);
  table.columns.push_back({"model"});
  if (rates) table.columns.insert(table.columns.end(), {{"rate", true}, {"kept"}, {"mean run", true}});
  if (!baselines.empty())
    table.columns.insert(table.columns.end(), {{"speed", true}, {"95% interval", true}, {"verdict"}});
  for (const Result& result : document.results) {
    if (!result.throughput) continue;
    const Throughput& served = *result.throughput;
    auto& row = table.rows.emplace_back(1, label_of(document, result));
    add_values(row, figures, result, unit);
    row.emplace_back(!served.shared ? "one" : *served.shared ? "shared" : "a copy each");
    if (rates)
      row.insert(row.end(), {exact_text(served.rate), missed_rate(result) ? "no" : "yes", unit(served.service_ns)});
    if (!baselines.empty())
      std::ranges::move(comparison_cells(result, Basis::throughput, baselines), std::back_inserter(row));
  }
  return table;
}

Table cycle_table(const Document& document, const TimeUnit& unit) {
  Table table{{label_column(document), {"changing to"}}};
  for (const char* title : {"median", "95% interval", "write in", "run", "unchanged", "cost of change"})
    table.columns.push_back({title, true});
  for (const Result& result : document.results) {
    if (!result.cycle) continue;
    for (const ShapeRecord& shape : *result.cycle) {
      table.rows.push_back({label_of(document, result), shape.label, unit(shape.latency.median_ns),
                            span_text(shape.latency.low_ns, shape.latency.high_ns, unit), unit(shape.write_ns),
                            unit(shape.run_ns), unit(shape.repeat_ns), unit(shape.change_ns)});
    }
  }
  return table;
}

Table latency_table(const Document& document, const TimeUnit& unit) {
  const auto& results = document.results;
  const auto baselines = baselines_on(Basis::latency, document);
  const bool compared = !baselines.empty();
  const bool troubled =
      std::ranges::any_of(results, [](const Result& result) { return result.latency && result.status != Status::ok; });
  Table table{{label_column(document)}};
  Figures figures{&figure_named("median_ns")};
  if (std::ranges::any_of(results, [](const Result& result) { return copy_time(result) > 0; }))
    figures.push_back(&figure_named("total_ns"));
  std::vector<const Result*> timed;
  add_titles(table, figures);
  if (compared) table.columns.insert(table.columns.end(), {{"speed", true}, {"95% interval", true}, {"verdict"}});
  if (troubled) table.columns.push_back(outcome_column("status"));
  for (const Result& result : results) {
    if (!result.latency) continue;
    auto& row = table.rows.emplace_back(1, label_of(document, result));
    add_values(row, figures, result, unit);
    if (compared) std::ranges::move(comparison_cells(result, Basis::latency, baselines), std::back_inserter(row));
    if (troubled) row.emplace_back(name_of(result.status));
    timed.push_back(&result);
  }
  add_precision_column(table, timed);
  return table;
}

Table table_with(const Figures& figures, const Document& document, const TimeUnit& unit) {
  Table table{{label_column(document)}};
  add_titles(table, figures);
  for (const Result& result : document.results) {
    if (result.latency) add_values(table.rows.emplace_back(1, label_of(document, result)), figures, result, unit);
  }
  return table;
}

// One table of how the runs went, and one of what else the model costs.
void add_cost_tables(Page& page, const Document& document, const TimeUnit& unit) {
  Figures runs;
  Figures costs;
  for (const Section section :
       {Section::latency, Section::costs, Section::samples, Section::device, Section::metrics}) {
    for (const Figure* figure : figures_in(section, document)) {
      const bool of_runs = section == Section::latency || figure->unit == Unit::per_second || figure->key == "cpu_ns";
      if (figure->key != "median_ns") (of_runs ? runs : costs).push_back(figure);
      if (figure->key == "read_outputs_ns")
        std::ranges::copy(figures_in(Section::total, document), std::back_inserter(costs));
    }
  }
  page.insert(page.end(), {table_with(runs, document, unit), table_with(costs, document, unit)});
}

bool any_timed(const Document& document) {
  return std::ranges::any_of(document.results, [](const Result& result) { return result.latency.has_value(); });
}

// Where tensors move, the run alone is not what an application waits for.
std::optional<Line> lowest_total_line(const Document& document, const std::vector<const Result*>& timed) {
  if (std::ranges::none_of(timed, [](const Result* result) { return copy_time(*result) > 0; }) ||
      !std::ranges::all_of(timed, [](const Result* result) { return result->costs && result->costs->total_ns; }))
    return std::nullopt;
  const Result& best = *std::ranges::min(timed, {}, [](const Result* result) { return *result->costs->total_ns; });
  return Line{fmt::format("{}{} takes {} with the copies in and out{}", timed.size() > 1 ? "lowest total: " : "",
                          subject_of(best), duration_text(*best.costs->total_ns), cores_text(document, best))};
}

// Where the model left its sizes open, a time means nothing without them.
std::string chosen_sizes(const Result& result) {
  const auto& samples = result.samples;
  const bool sized = samples && (samples->kind == SampleKind::generated || samples->kind == SampleKind::images);
  return sized && samples->preparation ? ", at " + *samples->preparation : "";
}

Line lowest_time_line(const Document& document, const std::vector<const Result*>& timed) {
  if (const auto line = lowest_total_line(document, timed)) return *line;
  if (std::ranges::all_of(
          timed, [](const Result* result) { return result->latency->mean_low_ns && result->latency->mean_high_ns; })) {
    const Result& best = *std::ranges::min(timed, {}, [](const Result* result) { return result->latency->mean_ns; });
    return {fmt::format("{}{} takes {} a sample (95% interval {} to {}){}", timed.size() > 1 ? "lowest mean: " : "",
                        subject_of(best), duration_text(best.latency->mean_ns),
                        duration_text(*best.latency->mean_low_ns), duration_text(*best.latency->mean_high_ns),
                        cores_text(document, best) + chosen_sizes(best))};
  }
  const Result& fastest = *std::ranges::min(timed, {}, [](const Result* result) { return result->latency->median_ns; });
  const Latency& latency = *fastest.latency;
  std::string text = fmt::format("{}{} takes {}", timed.size() > 1 ? "lowest median: " : "", subject_of(fastest),
                                 duration_text(latency.median_ns));
  if (latency.low_ns && latency.high_ns)
    text += fmt::format(" (95% interval {} to {})", duration_text(*latency.low_ns), duration_text(*latency.high_ns));
  return {text + cores_text(document, fastest) + chosen_sizes(fastest)};
}

Line highest_throughput_line(const std::vector<const Result*>& timed) {
  const Result& best =
      *std::ranges::max(timed, {}, [](const Result* result) { return result->throughput->per_second; });
  const Throughput& served = *best.throughput;
  std::string text = fmt::format("{}{} serves {} requests a second", timed.size() > 1 ? "highest throughput: " : "",
                                 subject_of(best), figure_text(served.per_second));
  if (served.low && served.high)
    text += fmt::format(" (95% interval {})", span_text(served.low, served.high, figure_text));
  return {text + ", at a mean latency of " + duration_text(best.latency->mean_ns) + chosen_sizes(best)};
}

void add_missed_rates(Page& page, const Document& document) {
  for (std::size_t said = 0; const Result& result : document.results) {
    if (!missed_rate(result) || ++said > kMostVerdictLines) continue;
    page.emplace_back(Line{fmt::format("rate not kept: {} serves {} requests a second", subject_of(result),
                                       figure_text(result.throughput->per_second)),
                           Tone::bad});
  }
}

// What the latency is of, where that is not one run.
void add_meaning(Page& page, const Document& document) {
  if (std::ranges::any_of(document.results, at_rate))
    page.emplace_back(Line{"Latency counts from when a request was due."});
  if (any_sustained(document))
    page.emplace_back(Line{"Start and settled are means. All other times are of the last third of the run."});
  if (std::ranges::any_of(document.results, [](const Result& result) { return result.cycle.has_value(); }))
    page.emplace_back(Line{"A run is one pass through the shapes, with the writing of their inputs."});
}

void add_throughput_columns(Table& table, const Document& document) {
  const Figures figures = figures_in(Section::throughput, document);
  if (figures.empty()) return;
  add_exact_columns(table, figures, document.results);
  for (const auto& flag : {std::pair("kept", &Throughput::kept), std::pair("shared", &Throughput::shared)}) {
    add_column(table, document, {flag.first}, [&](const Result& result) {
      const auto value = result.throughput ? *result.throughput.*flag.second : std::nullopt;
      return value ? fmt::format("{}", *value) : "";
    });
  }
  add_column(table, document, {"ratio_of"}, [](const Result& result) {
    return std::string(result.throughput && result.comparison ? name_of(result.comparison->of) : "");
  });
}

// Returns what each new row was measured on.
std::vector<Result> add_shape_rows(Table& table, const Document& document) {
  std::vector<Result> origins;
  const std::size_t width = table.columns.size();
  for (const Result& result : document.results) {
    if (!result.cycle) continue;
    for (const ShapeRecord& shape : *result.cycle) {
      origins.push_back({.runtime = result.runtime, .inputs = shape.inputs});
      auto& row = table.rows.emplace_back(identity_cells(result));
      for (const Figure* figure : figures_in(Section::latency, document))
        row.push_back(exact_text(figure->of(Result{.latency = shape.latency})));
      row.resize(width);
      row.push_back(shape.label);
      for (const double time : {shape.write_ns, shape.run_ns, shape.repeat_ns, shape.change_ns})
        row.push_back(exact_text(time));
    }
  }
  if (origins.empty()) return origins;
  table.columns.push_back({"shape"});
  for (const char* title : {"write_ns", "run_ns", "repeat_ns", "change_ns"}) table.columns.push_back({title, true});
  return origins;
}

// How near its outputs came to those that they were held against.
std::string outputs_cell(const Result& result) {
  if (result.status == Status::wrong_output) return "differ";
  if (!result.output_checks || result.output_checks->empty()) return "";
  if (!std::ranges::all_of(*result.output_checks, &OutputCheck::passed)) return "differ";
  double worst = 0;
  for (const OutputCheck& check : *result.output_checks) worst = std::max(worst, check.error.relative);
  return worst == 0 ? "the same" : worst < 1e-5 ? "within 0.001%" : fmt::format("off by {:.2g}%", 100 * worst);
}

// The figures by which one is chosen. With two results the answer has the ratio, and with more the table does.
Table brief_latency_table(const Document& document, const TimeUnit& unit) {
  std::vector<const Result*> timed;
  for (const Result& result : document.results) {
    if (result.latency) timed.push_back(&result);
  }
  Table table{{label_column(document)},
              mapped(timed, [&](const Result* one) { return std::vector{label_of(document, *one)}; })};
  const auto add = [&](Column column, const Labeller& cell_of) {
    table.columns.push_back(std::move(column));
    for (std::size_t i = 0; i < timed.size(); ++i) table.rows[i].push_back(cell_of(*timed[i]));
  };
  const auto add_figure = [&](const char* key, const std::string& title = "") {
    const Figure& figure = figure_named(key);
    add({title.empty() ? figure.title : title, true},
        [&](const Result& result) { return value_text(figure, figure.of(result), &unit); });
  };
  const auto add_interval = [&](const char* low, const char* high, const std::function<std::string(double)>& text) {
    add({"95% interval", true}, [&](const Result& result) {
      return span_text(figure_named(low).of(result), figure_named(high).of(result), text);
    });
  };
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(timed, [&](auto* one) { return holds(*one); });
  };

  const bool served = any([](const Result& result) { return result.throughput.has_value(); });
  if (served) {
    add_figure("per_second");
    add_interval("per_second_low", "per_second_high", figure_text);
    add({"rate kept"}, [](const Result& result) { return !at_rate(result) ? "" : missed_rate(result) ? "no" : "yes"; });
    add_figure("median_ns", "median " + unit.name);
  } else if (any([](const Result& result) { return result.latency->mean_low_ns.has_value(); })) {
    add_figure("mean_ns", "mean " + unit.name);
    add_interval("mean_low_ns", "mean_high_ns", unit);
  } else {
    add_figure("median_ns", "median " + unit.name);
    add_interval("low_ns", "high_ns", unit);
  }
  if (any([](const Result& result) { return copy_time(result) > 0; })) add_figure("total_ns");
  add_figure("p99_ns");
  if (!served) add_figure("items_per_second");
  add({"start-up", true}, [&](const Result& result) {
    const auto& costs = result.costs;
    return costs ? duration_text(costs->load_ns + costs->compile_ns + costs->first_run_ns.value_or(0)) : "";
  });
  for (const char* key : {"cold_start_ns", "joules_per_run", "watts", "peak_bytes", "device_bytes"})
    add_figure(key, key == std::string_view("peak_bytes") ? "peak memory" : "");
  if (timed.size() > 2) {
    add({"speed", true}, [](const Result& result) {
      return result.comparison ? speed_cells(Ratio::of(*result.comparison)).front() : "";
    });
    add({"verdict"}, [](const Result& result) {
      return result.comparison ? verdict_word(*result.comparison, result.comparison->verdict) : "";
    });
  }
  add({"outputs"}, outputs_cell);
  if (any([](const Result& result) { return result.status != Status::ok && result.status != Status::wrong_output; }))
    add(outcome_column("status"), [](const Result& result) { return std::string(name_of(result.status)); });
  add_precision_column(table, timed);
  return served ? trimmed(table, {"start-up", "outputs", "peak memory", "power"})
                : trimmed(table, {"p99", "start-up", "power", "outputs", "peak memory"});
}

// Beside a verdict on two results, the table says the rest.
Page answer_on_times(const Document& document, bool brief) {
  Page page = failure_lines(document);
  add_missed_rates(page, document);
  add_verdicts(page, document, [&](const Result& result) { page.emplace_back(verdict_line(document, result)); });
  std::vector<const Result*> timed;
  for (const Result& result : document.results) {
    if (result.latency && result.status == Status::ok && !missed_rate(result)) timed.push_back(&result);
  }
  if (timed.size() <= kMostVerdictLines) add_energy_verdicts(page, document, labeller_of(document));
  add_courses(page, document);
  if (timed.empty() || any_void(document) || any_sustained(document)) return page;
  // Of one rate, the question is the latency.
  const auto open_ended = [&](const Result* result) {
    return result->throughput && (!at_rate(*result) || asked_of(document).swept_rate);
  };
  if (!brief || timed.size() != 2 || !timed.back()->comparison)
    page.emplace_back(std::ranges::all_of(timed, open_ended) ? highest_throughput_line(timed)
                                                             : lowest_time_line(document, timed));
  std::ranges::move(length_lines(document), std::back_inserter(page));
  for (const Result* result : std::span(timed).first(std::min(timed.size(), kMostVerdictLines)))
    std::ranges::move(speech_lines(*result), std::back_inserter(page));
  return page;
}

}  // namespace

Page bench_answer(const Document& document) { return answer_on_times(document, false); }

Outline bench_brief(const Document& document) {
  Outline brief{answer_on_times(document, true), {}, brief_problems(document)};
  if (!any_timed(document)) return brief;
  const TimeUnit unit = TimeUnit::of(document);
  Table table = sustained_table(document, unit);
  if (table.rows.empty()) table = cycle_table(document, unit);
  if (table.rows.empty()) {
    table = brief_latency_table(document, unit);
  } else {
    std::ranges::find_if(table.columns, &Column::numeric)->title += " " + unit.name;
  }
  brief.summary = {trimmed(table)};
  add_cache_table(brief.summary, document);  // which a flag has asked for
  add_energy_source(brief.summary, document);
  return brief;
}

Page bench_summary(const Document& document) {
  if (!any_timed(document)) return {};
  const TimeUnit unit = TimeUnit::of(document);
  Page page{heading(document, unit)};
  for (const Table& table : {sustained_table(document, unit), throughput_table(document, unit),
                             latency_table(document, unit), cycle_table(document, unit)}) {
    if (!table.rows.empty()) page.emplace_back(table);
  }
  add_parts_table(page, document, unit);
  add_meaning(page, document);
  return page;
}

Page bench_details(const Document& document) {
  Page page;
  if (any_timed(document)) {
    const TimeUnit unit = TimeUnit::of(document);
    page.emplace_back(Line{"the runs' spread and the other costs, times in " + unit.name, Tone::heading});
    add_cost_tables(page, document, unit);
    add_cache_table(page, document);
    add_sample_tables(page, document, unit, labeller_of(document));
    add_energy_table(page, document, label_column(document), labeller_of(document));
    add_sample_lines(page, document);
    for (const Result& result : document.results) {
      if (result.parts && result.parts->text)
        page.emplace_back(
            Line{fmt::format("{} wrote for one sample: {}", label_of(document, result), *result.parts->text)});
    }
    if (std::ranges::count_if(document.results, [](const Result& any) { return any.parts && any.parts->text; }) > 1)
      page.emplace_back(
          Line{"Their words on the other samples were not compared; `eval --task transcribe` does that."});
    add_versions(page, document);
    if (document.stop) page.emplace_back(stop_line(document));
  }
  add_problems(page, document);
  return page;
}

Table bench_columns(const Document& document) {
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}}};
  for (const Result& result : document.results) table.rows.push_back(identity_cells(result));
  const auto add_section = [&](Section section) {
    add_exact_columns(table, figures_in(section, document), document.results);
  };
  add_section(Section::latency);
  add_section(Section::costs);
  add_comparison_columns(table, document);
  add_column(table, document, {"reason"}, [](const Result& result) { return result.reason.value_or(""); });
  add_section(Section::cache);
  add_sweep_columns(table, document);
  add_throughput_columns(table, document);
  add_section(Section::samples);
  add_section(Section::metrics);
  add_section(Section::device);
  add_energy_columns(table, document);
  add_section(Section::total);
  add_section(Section::sustained);
  if (std::ranges::any_of(document.results, [](const Result& result) { return result.parts.has_value(); }))
    add_exact_columns(table, {&figure_named("first_token_ns"), &figure_named("decode_tokens_per_s")}, document.results);
  return table;
}

Table bench_table(const Document& document) {
  Table table = bench_columns(document);
  const std::vector<Result> shapes = add_shape_rows(table, document);
  std::vector<const Result*> origins;
  for (const auto* results : {&document.results, &shapes}) {
    for (const Result& result : *results) origins.push_back(&result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

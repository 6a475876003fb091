#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostVerdictLines = 6;  // beyond that the table says it better

template <class Member>
bool varies(const Document& document, Member member) {
  return std::ranges::any_of(document.results,
                             [&](const Result& result) { return result.*member != document.results.front().*member; });
}

// What tells a result from the others.
std::string label_of(const Document& document, const Result& result) {
  const bool devices = varies(document, &Result::device);
  if (!varies(document, &Result::name)) return devices ? place_of(result) : result.target;
  return devices || varies(document, &Result::target) ? subject_of(result) : result.name;
}

Line heading(const Document& document, const TimeUnit& unit) {
  const Result& first = document.results.front();
  std::string text = varies(document, &Result::name) ? "models" : first.name;
  if (varies(document, &Result::name) && !varies(document, &Result::target)) text += " on " + first.target;
  text += fmt::format(" on {}", first.device);
  if (!document.devices.empty()) text += fmt::format(" ({})", document.devices.front().before.cpu);
  const auto single = [](const Result& result) { return !result.runtime || result.runtime->threads == 1; };
  if (std::ranges::all_of(document.results, single)) text += ", threads=1";
  return {text + ", times in " + unit.name, Tone::heading};
}

std::string span_text(std::optional<double> low, std::optional<double> high,
                      const std::function<std::string(double)>& text) {
  return low && high ? text(*low) + " to " + text(*high) : "-";
}

std::string ratio_text(double ratio) {
  return ratio >= 0.1 && ratio < 10 ? fmt::format("{:.3f}", ratio) : figure_text(ratio);
}

std::vector<std::string> comparison_cells(const Result& result) {
  if (!result.comparison) return {"", "", result.status == Status::ok ? "baseline" : ""};
  const Comparison& comparison = *result.comparison;
  return {ratio_text(comparison.ratio), span_text(comparison.low, comparison.high, ratio_text),
          std::string(name_of(comparison.verdict))};
}

Table latency_table(const Document& document, const TimeUnit& unit) {
  const auto& results = document.results;
  const bool compared =
      std::ranges::any_of(results, [](const Result& result) { return result.comparison.has_value(); });
  const bool troubled =
      std::ranges::any_of(results, [](const Result& result) { return result.latency && result.status != Status::ok; });
  Table table{{{varies(document, &Result::name) ? "model" : "target"}}};
  for (const char* title : {"median", "95% interval", "mean", "sd", "min", "p90", "p99", "max", "runs"})
    table.columns.push_back({title, true});
  if (compared) table.columns.insert(table.columns.end(), {{"ratio", true}, {"95% interval", true}, {"verdict"}});
  if (troubled) table.columns.push_back(outcome_column("status"));
  for (const Result& result : results) {
    if (!result.latency) continue;
    const Latency& latency = *result.latency;
    auto& row = table.rows.emplace_back(std::vector{
        label_of(document, result), unit(latency.median_ns), span_text(latency.low_ns, latency.high_ns, unit),
        unit(latency.mean_ns), unit(latency.stddev_ns), unit(latency.min_ns), unit(latency.p90_ns),
        unit(latency.p99_ns), unit(latency.max_ns), std::to_string(latency.count)});
    if (compared) std::ranges::move(comparison_cells(result), std::back_inserter(row));
    if (troubled) row.emplace_back(name_of(result.status));
  }
  return table;
}

Table cost_table(const Document& document, const TimeUnit& unit) {
  Table table{{{varies(document, &Result::name) ? "model" : "target"}}};
  for (const char* title :
       {"load", "compile", "first run", "write in", "read out", "CPU/run", "runs/s", "memory", "peak"}) {
    table.columns.push_back({title, true});
  }
  table.columns.push_back({"version"});
  for (const Result& result : document.results) {
    if (!result.latency || !result.costs) continue;
    const Costs& costs = *result.costs;
    table.rows.push_back({label_of(document, result), unit(costs.load_ns), unit(costs.compile_ns),
                          unit(costs.first_run_ns), unit(costs.write_inputs_ns), unit(costs.read_outputs_ns),
                          unit(costs.cpu_ns), costs.runs_per_second ? figure_text(*costs.runs_per_second) : "-",
                          costs.memory ? bytes_text(costs.memory->added_bytes) : "-",
                          costs.memory ? bytes_text(costs.memory->peak_bytes) : "-",
                          result.runtime ? result.runtime->version : ""});
  }
  return table;
}

Line verdict_line(const Document& document, const Result& result) {
  const auto& [ratio, low, high, verdict, margin, baseline] = *result.comparison;
  const std::string ours = label_of(document, result);
  const std::string theirs = label_of(document, document.results.at(baseline));
  const auto change = [](double value) { return (value >= 1 ? "+" : "") + percent_text(value - 1); };
  const std::string interval =
      low && high ? "95% interval " + span_text(low, high, change) : "too few processes for an interval";
  if (verdict == Verdict::same) {
    return {fmt::format("same: {} is within {:g}% of {} ({})", ours, 100 * margin, theirs, interval)};
  }
  if (verdict == Verdict::inconclusive) {
    return {fmt::format("inconclusive: {} against {} is {} ({})", ours, theirs, change(ratio), interval)};
  }
  const bool faster = verdict == Verdict::faster;
  return {fmt::format("{}: {} takes {} {} time than {} ({}){}", name_of(verdict), ours,
                      percent_text(std::abs(ratio - 1)), faster ? "less" : "more", theirs, interval,
                      result.status == Status::wrong_output ? ", but its outputs differ" : ""),
          faster && result.status == Status::ok ? Tone::good : Tone::warning};
}

Line stop_line(const Document& document) {
  const Stop& stop = *document.stop;
  std::size_t processes = 0;
  for (const Result& result : document.results)
    processes = std::max(processes, result.processes ? result.processes->size() : 0);
  std::string why =
      stop.reason == StopReason::fixed_work ? "the work asked for is done" : std::string(name_of(stop.reason));
  const std::string asked = fmt::format("--precision {:g}%", 100 * stop.precision.value_or(0));
  if (stop.reason == StopReason::precision) why = "reached " + asked;
  if (stop.reason == StopReason::max_time) why = "--max-time is spent";
  if (stop.reason == StopReason::max_time && stop.precision && stop.reached > stop.precision) {
    why += fmt::format(", at ±{} for {}", percent_text(*stop.reached), asked);
  }
  return {fmt::format("Stopped after {} and {}{}: {}.", duration_text(stop.elapsed_ns),
                      count_text(static_cast<std::int64_t>(processes), "process", "processes"),
                      document.results.size() > 1 ? " each" : "", why)};
}

}  // namespace

Page bench_answer(const Document& document) {
  Page page = failure_lines(document);
  const bool few = document.results.size() <= kMostVerdictLines;
  if (!few) page.insert(page.begin(), tally_line(document));
  const std::ptrdiff_t first_verdict = std::ssize(page);
  std::vector<const Result*> timed;
  for (const Result& result : document.results) {
    if (result.comparison && few) page.emplace_back(verdict_line(document, result));
    if (result.latency && result.status == Status::ok) timed.push_back(&result);
  }
  if (timed.empty()) return page;
  const Result& fastest = *std::ranges::min(timed, {}, [](const Result* result) { return result->latency->median_ns; });
  const Latency& latency = *fastest.latency;
  std::string text = fmt::format("{}{} takes {}", timed.size() > 1 ? "lowest median: " : "", subject_of(fastest),
                                 duration_text(latency.median_ns));
  if (latency.low_ns && latency.high_ns)
    text += fmt::format(" (95% interval {} to {})", duration_text(*latency.low_ns), duration_text(*latency.high_ns));
  page.insert(timed.size() > 2 ? page.begin() + first_verdict : page.end(), Line{text});  // of two, the verdict leads
  return page;
}

Page bench_page(const Document& document) {
  Page page;
  const TimeUnit unit = TimeUnit::of(document);
  if (const Table latencies = latency_table(document, unit); !latencies.rows.empty()) {
    page = {heading(document, unit), latencies, cost_table(document, unit)};
    add_cache_table(page, document);
    for (const Result& result : document.results) {
      if (result.comparison && latencies.rows.size() <= kMostVerdictLines)
        page.emplace_back(verdict_line(document, result));
    }
    if (document.stop) page.emplace_back(stop_line(document));
  }
  add_problems(page, document);
  return page;
}

Table bench_table(const Document& document) {
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}}};
  for (const char* title :
       {"median_ns",    "low_ns",          "high_ns",         "mean_ns",   "stddev_ns",       "min_ns",
        "p90_ns",       "p99_ns",          "max_ns",          "count",     "load_ns",         "compile_ns",
        "first_run_ns", "write_inputs_ns", "read_outputs_ns", "cpu_ns",    "runs_per_second", "added_bytes",
        "peak_bytes",   "ratio",           "ratio_low",       "ratio_high"}) {
    table.columns.push_back({title, true});
  }
  table.columns.insert(table.columns.end(), {{"verdict"}, {"reason"}});
  for (const Result& result : document.results) {
    auto& row = table.rows.emplace_back(
        std::vector{result.name, result.target, result.device, std::string(name_of(result.status))});
    const auto add = [&](const auto& part, auto... members) {
      (row.push_back(part ? exact_text((*part).*members) : ""), ...);
    };
    add(result.latency, &Latency::median_ns, &Latency::low_ns, &Latency::high_ns, &Latency::mean_ns,
        &Latency::stddev_ns, &Latency::min_ns, &Latency::p90_ns, &Latency::p99_ns, &Latency::max_ns, &Latency::count);
    add(result.costs, &Costs::load_ns, &Costs::compile_ns, &Costs::first_run_ns, &Costs::write_inputs_ns,
        &Costs::read_outputs_ns, &Costs::cpu_ns, &Costs::runs_per_second);
    add(result.costs ? result.costs->memory : std::nullopt, &MemoryUse::added_bytes, &MemoryUse::peak_bytes);
    add(result.comparison, &Comparison::ratio, &Comparison::low, &Comparison::high);
    row.emplace_back(result.comparison ? name_of(result.comparison->verdict) : "");
    row.push_back(result.reason.value_or(""));
  }
  add_cache_columns(table, document);
  return table;
}

}  // namespace nndyno

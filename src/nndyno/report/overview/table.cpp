// The table of candidates.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/overview/candidates.h"
#include "nndyno/report/views/accuracy.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

using Cell = std::function<std::string(const Contender&)>;

std::string with_interval(const std::string& value, const std::string& interval) {
  return interval == "-" ? value : value + " (" + interval + ")";
}

std::string figure_cell(const Result& result, const std::string& key, const std::string& low_key,
                        const std::string& high_key) {
  const Figure& figure = figure_named(key);
  const auto value = figure.of(result);
  const auto low = figure_named(low_key).of(result);
  const auto high = figure_named(high_key).of(result);
  if (!value) return "";
  const TimeUnit unit = TimeUnit::suiting(*value);
  const auto text = [&](std::optional<double> number) { return value_text(figure, number, &unit); };
  return with_interval(text(value) + (figure.unit == Unit::nanoseconds ? " " + unit.name : ""),
                       low && high ? text(low) + " to " + text(high) : "-");
}

Cell timed_figure(const std::string& key) {
  return [=](const Contender& each) {
    const auto [low, high] = *figure_named(key).interval;
    return each.speed ? figure_cell(*each.speed->result, key, low, high) : "";
  };
}

std::string latency_cell(const Contender& each) {
  const Result& result = *each.any().result;
  if (!result.latency || result.generation) return "";
  if (!each.speed) return "~" + duration_text(result.latency->median_ns);
  if (result.latency->mean_low_ns) return "mean " + figure_cell(result, "mean_ns", "mean_low_ns", "mean_high_ns");
  return figure_cell(result, "median_ns", "low_ns", "high_ns");
}

std::string speed_cell(const Contender& each) {
  if (!each.speed) return "";
  const auto& [document, result, number] = *each.speed;
  if (!result->comparison) {
    const auto against_it = [&, place = result - document->results.data()](const Result& other) {
      return other.comparison && other.comparison->baseline == place;
    };
    return std::ranges::any_of(document->results, against_it) ? "baseline" : "";
  }
  const Verdict verdict = result->comparison->verdict;
  const Ratio ratio = Ratio::of(*result->comparison);
  if (result->comparison->cannot_tell) return kCannotTell;
  const std::string word(name_of(verdict));
  const auto cells = times_cells(verdict == Verdict::slower ? ratio : ratio.inverse());
  if (shows_difference(*result->comparison)) return with_interval(word + ": " + cells[0], cells[1]);
  return word + " (" + (ratio.low && ratio.high ? cells[1] + "x" : cells[0]) + " as fast)";
}

std::string accuracy_cell(const Result& result) {
  const std::string key = main_key(result);
  if (lacks_truth(result) && !result.evaluation->comparison) return "reference";
  return metric(result, key) ? with_interval(metric_text(result, key), interval_text(*result.evaluation, key)) : "";
}

std::string difference_cell(const Contender& each) {
  if (!each.accuracy || lacks_truth(*each.accuracy->result)) return "";
  const auto& [document, result, number] = *each.accuracy;
  const auto& comparison = result->evaluation->comparison;
  if (!comparison) {
    const auto compared = [](const Result& other) { return other.evaluation && other.evaluation->comparison; };
    return std::ranges::any_of(document->results, compared) ? "baseline" : "";
  }
  if (!comparison->verdict) return "";
  const auto& bounds = comparison->interval;
  if (!bounds || !comparison->difference || comparison->cannot_tell || task_kind(result->evaluation->task).decodes)
    return accuracy_verdict(*result);
  const auto borderline = borderline_text(*result);
  return fmt::format("{} ({:+.2f} to {:+.2f} points{})", accuracy_verdict(*result), 100 * bounds->low,
                     100 * bounds->high, borderline ? ", " + *borderline : "");
}

std::string status_cell(const Contender& each) {
  for (const auto& part : {each.speed, each.accuracy}) {
    if (part && part->result->status != Status::ok) return std::string(name_of(part->result->status));
  }
  return "";
}

std::string work_cell(const Contender& each) {
  const auto& inputs = each.any().result->inputs;
  const auto& samples = each.any().result->samples;
  const bool may_vary =
      samples && samples->count > 1 && samples->kind != SampleKind::generated && samples->kind != SampleKind::images;
  return inputs_text(each.any()) +
         (inputs && !inputs->empty() ? (may_vary ? ", such as " : ", ") + type_text(inputs->front()) : "");
}

std::string sources_cell(const Contender& each) {
  std::vector<std::string> numbers;
  for (const auto& part : {each.speed, each.accuracy}) {
    if (part) numbers.push_back(std::to_string(part->number));
  }
  if (each.speed && each.accuracy && each.accuracy->number < each.speed->number) std::ranges::reverse(numbers);
  return join(numbers);
}

std::size_t kinds_of(const std::vector<Contender>& contenders, const Cell& key) {
  std::set<std::string> kinds;
  for (const Contender& each : contenders) kinds.insert(key(each));
  return kinds.size();
}

std::string machine_cell(const Contender& each) { return machine_text(each.any()); }

std::vector<std::pair<Column, Cell>> columns_for(const std::vector<Contender>& contenders) {
  std::vector<std::pair<Column, Cell>> columns{
      {{"model"}, [](const Contender& each) { return each.any().result->name; }},
      {{"target"}, [](const Contender& each) { return each.any().result->target; }}};
  if (kinds_of(contenders, machine_cell) > 1) columns.emplace_back(Column{"machine"}, machine_cell);
  const auto identity = [](const Contender& each) { return subject_of(*each.any().result) + machine_cell(each); };
  if (kinds_of(contenders, identity) < contenders.size()) columns.emplace_back(Column{"inputs"}, work_cell);
  columns.insert(columns.end(), {{outcome_column("status"), status_cell},
                                 {{"latency", true}, latency_cell},
                                 {{"requests/s", true}, timed_figure("per_second")},
                                 {{"first token", true}, timed_figure("first_token_ns")},
                                 {{"tokens/s", true}, timed_figure("decode_tokens_per_s")},
                                 {outcome_column("speed"), speed_cell}});
  std::set<std::string> keys;
  for (const Contender& each : contenders) {
    if (each.accuracy) keys.insert(main_key(*each.accuracy->result));
  }
  for (const std::string& key : keys) {
    columns.emplace_back(Column{key, true}, [=](const Contender& each) {
      return each.accuracy && main_key(*each.accuracy->result) == key ? accuracy_cell(*each.accuracy->result) : "";
    });
  }
  columns.emplace_back(outcome_column("accuracy"), difference_cell);
  columns.emplace_back(Column{"peak memory", true}, [](const Contender& each) {
    const Figure& peak = figure_named(each.any().result->generation ? "peak_memory_bytes" : "peak_bytes");
    return each.speed && peak.of(*each.speed->result) ? value_text(peak, peak.of(*each.speed->result)) : "";
  });
  columns.emplace_back(Column{"file", true}, [](const Contender& each) {
    const auto& size = each.any().result->model.size_bytes;
    return size ? bytes_text(*size) : "";
  });
  columns.emplace_back(Column{"from"}, sources_cell);
  return columns;
}

// Without the columns that no row has.
Table contender_table(const std::vector<Contender>& contenders) {
  Table table{.rows = std::vector<std::vector<std::string>>(contenders.size())};
  for (const auto& [column, cell_of] : columns_for(contenders)) {
    const std::vector<std::string> cells = mapped(contenders, cell_of);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    table.columns.push_back(column);
    for (std::size_t i = 0; i < cells.size(); ++i) table.rows[i].push_back(cells[i].empty() ? "-" : cells[i]);
  }
  return table;
}

Line sources_line(const std::vector<Contender>& contenders) {
  constexpr std::size_t kMostSources = 6;
  std::map<std::size_t, std::pair<std::string, std::set<std::string>>> sources;
  for (const Contender& each : contenders) {
    for (const auto& part : {each.speed, each.accuracy}) {
      if (!part) continue;
      sources[part->number].first = part->document->command;
      sources[part->number].second.insert(inputs_text(*part));
    }
  }
  std::vector<std::string> parts;
  parts.reserve(sources.size());
  for (const auto& [number, source] : sources) {
    parts.push_back(fmt::format("{} is {} on {}", number, source.first,
                                join({source.second.begin(), source.second.end()}, " or ")));
  }
  return {fmt::format("In brackets are 95% intervals. A verdict is against the baseline of the same run: {}.",
                      some_of(parts, kMostSources))};
}

// One model gets another time from each command, and a reader will ask which is right.
std::optional<Line> other_times_line(std::span<const Document> documents, const std::vector<Contender>& contenders) {
  const auto made_by = [&](const char* command) {
    return std::ranges::count(documents, command, &Document::command) > 0;
  };
  std::vector<std::string> others;
  if (made_by("eval")) others.emplace_back("eval times one process between its other work");
  if (made_by("profile")) others.emplace_back("profile times one with the profiler on");
  if (others.empty()) return std::nullopt;
  const bool rough =
      std::ranges::any_of(contenders, [](const Contender& each) { return latency_cell(each).starts_with('~'); });
  return Line{fmt::format("{}Go by bench for latency, since it times fresh processes in turns. Other times differ: {}.",
                          rough ? "~ marks a time from eval. " : "", join(others, ", and "))};
}

}  // namespace

Page candidates_page(std::span<const Document> documents, const std::vector<Contender>& contenders) {
  if (contenders.empty()) return {};
  Page page{contender_table(contenders), sources_line(contenders)};
  if (const auto line = other_times_line(documents, contenders)) page.emplace_back(*line);
  return page;
}

}  // namespace nndyno

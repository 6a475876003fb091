#include "nndyno/report/views/timed.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/result/devices.h"
#include "nndyno/result/in_force.h"

namespace nndyno {
namespace {

template <class Member>
bool varies(const Document& document, Member member) {
  return std::ranges::any_of(document.results, [&](const Result& result) {
    if (result.change && result.target.empty()) return false;  // the gate passed it over, so it is in no table
    return std::invoke(member, result) != std::invoke(member, document.results.front());
  });
}

}  // namespace

std::string label_of(const Document& document, const Result& result) {
  const bool devices = document.devices.size() != 1 && varies(document, &Result::device);
  if (!varies(document, &Result::name)) return devices ? place_of(result) : result.target;
  const bool places = devices || varies(document, &Result::target);
  if (varies(document, &Result::model_name)) return places ? subject_of(result) : result.name;
  const std::string point = result.name.substr(result.model_name().size());  // " [batch=8]"
  return places || point.size() < 3 ? place_of(result) + point : point.substr(2, point.size() - 3);
}

Labeller labeller_of(const Document& document) {
  return [&](const Result& result) { return label_of(document, result); };
}

Column label_column(const Document& document) {
  return {varies(document, &Result::model_name) ? "model" : varies(document, &Result::name) ? "point" : "target"};
}

Line heading(const Document& document, const TimeUnit& unit) {
  const Result& first = document.results.front();
  std::string text = varies(document, &Result::model_name) ? "models"
                     : varies(document, &Result::name)     ? first.model_name()
                                                           : first.name;
  if (varies(document, &Result::name) && !varies(document, &Result::target)) text += " on " + first.target;
  text += fmt::format(" on {}", first.device);
  if (!document.devices.empty()) text += fmt::format(" ({})", document.devices.front().before.cpu);
  const auto single = [](const Result& result) { return !result.runtime || result.runtime->threads == 1; };
  if (std::ranges::all_of(document.results, single)) text += ", threads=1";
  return {text + ", times in " + unit.name, Tone::heading};
}

std::string cores_text(const Document& document, const Result& result) {
  const Machine* machine = machine_of(document, result);
  if (machine == nullptr || !result.runtime || result.throughput || moves_tensors(result.in_force)) return "";
  const int cores = usable_cores(*machine);
  const auto used =
      says(result.in_force, "threads") ? parse_integer(result.in_force->settings.at("threads")) : std::nullopt;
  return fmt::format(", on {} of {}", std::min<std::int64_t>(used.value_or(result.runtime->threads), cores),
                     count_text(cores, "core"));
}

std::string baseline_cores_text(const Document& document, const Result& result, const Result& baseline) {
  const std::string cores = moves_tensors(result.in_force) ? cores_text(document, baseline) : "";
  return cores.empty() ? "" : ", with the latter" + cores.substr(1);
}

std::string span_text(std::optional<double> low, std::optional<double> high,
                      const std::function<std::string(double)>& text) {
  return low && high ? text(*low) + " to " + text(*high) : "-";
}

Line verdict_line(const Document& document, const Result& result) {
  const Comparison& comparison = *result.comparison;
  const std::string baseline = label_of(document, document.results.at(comparison.baseline));
  if (comparison.cannot_tell) return void_line("time", label_of(document, result), baseline, *comparison.cannot_tell);
  const Verdict verdict = comparison.verdict;
  std::string word(name_of(verdict));
  if (verdict == Verdict::same) word += fmt::format(" within {:g}%", 100 * comparison.margin);
  if (result.throughput) word += fmt::format(" on {}", name_of(comparison.of));
  if (comparison.of == Basis::settled) word += " once settled";
  const bool differs = shows_difference(comparison);
  const std::string speed = speed_text(Ratio::of(comparison), baseline) +
                            baseline_cores_text(document, result, document.results.at(comparison.baseline));
  return {fmt::format("{}: {} {} {}{}", word, label_of(document, result), differs ? "is" : "measured", speed,
                      result.status == Status::wrong_output ? ", but its outputs differ" : ""),
          !differs                                                    ? Tone::plain
          : verdict == Verdict::faster && result.status == Status::ok ? Tone::good
                                                                      : Tone::warning};
}

void add_verdicts(Page& page, const Document& document, const std::function<void(const Result&)>& add_verdict) {
  constexpr std::size_t kMostSaid = 3;
  std::vector<const Result*> said;
  std::map<std::pair<Verdict, std::string>, int> counts;
  for (const Result& result : document.results) {
    if (!result.comparison) continue;
    said.push_back(&result);
    ++counts[{result.comparison->verdict, verdict_word(*result.comparison, result.comparison->verdict)}];
  }
  // What cannot be told leads, and then what is shown to be faster, the fastest first.
  const auto rank = [](const Result* result) {
    if (result->comparison->cannot_tell) return 0.0;
    return shows_difference(*result->comparison) && result->comparison->ratio > 0 ? result->comparison->ratio : 1;
  };
  std::ranges::stable_sort(said, {}, rank);
  const std::size_t count = said.size();
  if (count > kMostSaid)
    std::erase_if(said, [](const Result* result) {
      return !shows_difference(*result->comparison) && !result->comparison->cannot_tell;
    });
  if (said.size() > kMostSaid) said.erase(said.begin() + kMostSaid - 1, said.end() - 1);
  for (const Result* result : said) add_verdict(*result);
  if (said.size() == count) return;
  const auto parts = mapped(counts, [](const auto& one) { return fmt::format("{} {}", one.second, one.first.second); });
  page.emplace_back(Line{fmt::format("{} comparisons in all: {}", count, join(parts))});
}

bool any_void(const Document& document) {
  return std::ranges::any_of(document.results,
                             [](const Result& result) { return result.comparison && result.comparison->cannot_tell; });
}

void add_versions(Page& page, const Document& document) {
  std::set<std::string> versions;
  std::set<std::string> precisions;
  for (const Result& result : document.results) {
    if (result.latency && result.in_force) precisions.insert(result.in_force->precision);
    if (result.runtime) versions.insert(result.runtime->name + " " + result.runtime->version);
  }
  if (!versions.empty()) page.emplace_back(Line{"Run with " + join({versions.begin(), versions.end()}) + "."});
  // Where it differs, it is a column.
  if (precisions.size() == 1 && *precisions.begin() != "float32" && !precisions.begin()->empty())
    page.emplace_back(Line{"Computed in " + *precisions.begin() + "."});
}

Line stop_line(const Document& document) {
  const Stop& stop = *document.stop;
  std::size_t processes = 0;
  for (const Result& result : document.results)
    processes = std::max(processes, result.processes ? result.processes->size() : 0);
  std::string why =
      stop.reason == StopReason::fixed_work ? "the work asked for is done" : std::string(name_of(stop.reason));
  const std::string asked = fmt::format("--precision {:g}%", 100 * stop.precision.value_or(0));
  if (stop.reason == StopReason::precision)
    why = stop.reached > stop.precision ? "the limit on latency is decided" : "reached " + asked;
  if (stop.reason == StopReason::decided) why = "more would change no verdict, and --precision narrows the intervals";
  if (stop.reason == StopReason::max_time) why = "--max-time is spent";
  if (stop.reason == StopReason::max_time && stop.precision && stop.reached > stop.precision) {
    why += fmt::format(", at ±{} for {}", percent_text(*stop.reached), asked);
  }
  return {fmt::format("Stopped after {} and {}{}: {}.", duration_text(stop.elapsed_ns),
                      count_text(static_cast<std::int64_t>(processes), "process", "processes"),
                      document.results.size() > 1 ? " each" : "", why)};
}

std::vector<std::string> identity_cells(const Result& result) {
  return {result.name, result.target, result.device, std::string(name_of(result.status))};
}

void add_column(Table& table, const Document& document, Column column,
                const std::function<std::string(const Result&)>& cell_of) {
  for (std::size_t i = 0; i < document.results.size(); ++i) {
    table.rows[i].resize(table.columns.size());
    table.rows[i].push_back(cell_of(document.results[i]));
  }
  table.columns.push_back(std::move(column));
}

void add_comparison_columns(Table& table, const Document& document) {
  const auto add = [&](const char* title, auto member) {
    add_column(table, document, {title, true},
               [&](const Result& result) { return result.comparison ? exact_text(*result.comparison.*member) : ""; });
  };
  add("ratio", &Comparison::ratio);
  add("ratio_low", &Comparison::low);
  add("ratio_high", &Comparison::high);
  add_column(table, document, {"verdict"}, [](const Result& result) {
    return std::string(result.comparison ? name_of(result.comparison->verdict) : "");
  });
}

void add_sweep_columns(Table& table, const Document& document) {
  std::set<std::string> keys;
  for (const Result& result : document.results) {
    if (!result.point) continue;
    for (const auto& [key, value] : result.point->values) keys.insert(key);
  }
  for (const std::string& key : keys) {
    add_column(table, document, {"sweep." + key}, [&](const Result& result) {
      return result.point ? value_at(result.point->values, key).value_or("") : "";
    });
  }
}

}  // namespace nndyno

#include "nndyno/report/views/samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "nndyno/core/wording.h"

namespace nndyno {
namespace {

std::string samples_text(const Result& result) {
  const SampleRecord& samples = *result.samples;
  const std::string shapes = fmt::format("in: {}; out: {}", tensors_text(result.inputs), tensors_text(result.outputs));
  if (samples.kind == SampleKind::generated) return "generated inputs; " + shapes;
  std::string text = (samples.used < samples.count ? fmt::format("{} of ", samples.used) : "") +
                     sample_count_text(result, samples.count);
  if (samples.batch > 1) text += fmt::format(" in batches of {}", samples.batch);
  if (samples.preparation) text += "; " + *samples.preparation;
  if (samples.preprocess) text += "; " + preprocess_text(*samples.preprocess);
  if (samples.count == 1 || samples.fixed_shapes == true) text += "; " + shapes;
  return text;
}

std::string range_text(const SizeLatency& group) {
  return group.least == group.most ? std::to_string(group.least) : fmt::format("{} to {}", group.least, group.most);
}

bool over_samples(const Result& result) {
  const auto sampled = [](const ProcessRecord& process) { return process.sample_mean_ns.has_value(); };
  return result.latency && result.samples && result.samples->kind != SampleKind::generated && result.processes &&
         std::ranges::any_of(*result.processes, sampled);
}

// Results that timed the same samples share the rows.
Table size_table(std::span<const Result* const> results, const TimeUnit& unit,
                 const std::function<std::string(const Result&)>& label_of) {
  const SampleRecord& first = *results.front()->samples;
  Table table{{{"elements in " + shortened(first.size_of.value_or(""), 30), true}, {"samples", true}}};
  for (const SizeLatency& group : *first.by_size)
    table.rows.push_back({range_text(group), std::to_string(group.samples)});
  for (const Result* result : results) {
    table.columns.push_back({results.size() > 1 ? label_of(*result) : "mean", true});
    for (std::size_t i = 0; i < table.rows.size(); ++i)
      table.rows[i].push_back(unit((*result->samples->by_size)[i].mean_ns));
  }
  return table;
}

}  // namespace

std::string tensors_text(const std::optional<std::vector<TensorInfo>>& tensors) {
  std::vector<std::string> parts;
  for (const TensorInfo& info : tensors.value_or(std::vector<TensorInfo>()))
    parts.push_back(shortened(info.name, 30) + " " + type_text(info));
  return parts.empty() ? "nothing" : some_of(parts, 4);
}

std::string preprocess_text(const Preprocess& preprocess) {
  return fmt::format("preprocessing: {} ({}, crop {:.4g}, {}, {}, {})", preprocess.preset, name_of(preprocess.framing),
                     preprocess.crop, name_of(preprocess.filter), name_of(preprocess.channels),
                     preprocess.raw_bytes ? "pixels as they are"
                                          : fmt::format("mean {}, deviation {}", fmt::join(preprocess.mean, ","),
                                                        fmt::join(preprocess.deviation, ",")));
}

std::string sample_count_text(const Result& result, std::int64_t count) {
  const SampleKind kind = result.samples ? result.samples->kind : SampleKind::images;
  return count_text(count, kind == SampleKind::images  ? "image"
                           : kind == SampleKind::text  ? "text"
                           : kind == SampleKind::audio ? "clip"
                                                       : "sample");
}

void add_sample_lines(Page& page, const Document& document) {
  constexpr std::size_t kMostLines = 12;
  std::vector<std::pair<std::string, std::vector<std::string>>> lines;  // each with the names that it is true of
  for (const Result& result : document.results) {
    if (!result.samples || !result.inputs) continue;
    const std::string text = samples_text(result);
    auto line = std::ranges::find(lines, text, [](const auto& any) { return any.first; });
    if (line == lines.end()) line = lines.insert(line, {text, {}});
    if (std::ranges::count(line->second, result.name) == 0) line->second.push_back(result.name);
  }
  for (const auto& [text, names] : std::span(lines).first(std::min(lines.size(), kMostLines)))
    page.emplace_back(Line{lines.size() == 1 ? "Run on " + text : fmt::format("{}: {}", some_of(names, 3), text)});
  std::map<bool, std::set<std::string>> targets;
  for (const Result& result : document.results) {
    if (result.samples && result.samples->fixed_shapes && !over_samples(result))
      targets[*result.samples->fixed_shapes].insert(result.target);
  }
  if (targets.size() == 2 && targets[true] != targets[false]) {
    const auto names = [&](bool fixed) { return some_of(std::vector(targets[fixed].begin(), targets[fixed].end())); };
    page.emplace_back(
        Line{fmt::format("Compiled for fixed shapes on {}, and for dynamic ones on {}.", names(true), names(false))});
  } else if (targets.size() == 1) {
    page.emplace_back(Line{fmt::format("Compiled for {} shapes.", targets.contains(true) ? "fixed" : "dynamic")});
  }
  if (lines.size() > kMostLines) page.emplace_back(Line{"The other results' inputs are in --json."});
}

void add_sample_tables(Page& page, const Document& document, const TimeUnit& unit,
                       const std::function<std::string(const Result&)>& label_of) {
  Table means{{{"over the samples"}, {"mean", true}, {"95% interval", true}, {"timed", true}, {"shapes"}}};
  std::map<std::vector<std::string>, std::vector<const Result*>> by_size;
  for (const Result& result : document.results) {
    if (!over_samples(result)) continue;
    const Latency& latency = *result.latency;
    const SampleRecord& samples = *result.samples;
    means.rows.push_back({label_of(result), unit(latency.mean_ns),
                          latency.mean_low_ns ? unit(latency.mean_low_ns) + " to " + unit(latency.mean_high_ns) : "-",
                          fmt::format("{} of {}", samples.used, samples.count),
                          samples.fixed_shapes == true ? "fixed" : "dynamic"});
    if (!samples.by_size) continue;
    std::vector<std::string> ranges{samples.size_of.value_or("")};
    for (const SizeLatency& group : *samples.by_size) ranges.push_back(range_text(group));
    by_size[ranges].push_back(&result);
  }
  if (means.rows.empty()) return;
  page.emplace_back(std::move(means));
  for (const auto& [ranges, results] : by_size) page.emplace_back(size_table(results, unit, label_of));
  if (std::ranges::any_of(document.results, [](const Result& result) { return result.comparison.has_value(); }))
    page.emplace_back(Line{"A ratio is that of the means over the same samples."});
  if (!by_size.empty()) page.emplace_back(Line{"The shapes vary, so a run includes the writing of its inputs."});
}

}  // namespace nndyno

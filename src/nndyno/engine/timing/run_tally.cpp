#include "nndyno/engine/timing/run_tally.h"

#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/timing/paired.h"

namespace nndyno {
namespace {

using Figures = std::map<std::string, double>;

constexpr std::pair<const char*, Duration protocol::PartTimes::*> kTimedParts[] = {
    {"features", &protocol::PartTimes::features},
    {"encoder", &protocol::PartTimes::encoder},
    {"first_token", &protocol::PartTimes::first_token},
    {"later_tokens", &protocol::PartTimes::later_tokens}};

// Each sample counts once, however often it ran.
Figures figures_over(const std::map<std::size_t, Figures>& samples) {
  Figures means;
  for (const auto& [sample, sums] : samples) {
    for (const auto& [key, sum] : sums) means[key] += sum / sums.at("runs") / static_cast<double>(samples.size());
  }
  Figures figures;
  if (means["seconds"] > 0) figures["real_time_factor"] = means["ns"] / 1e9 / means["seconds"];
  for (const auto& [name, member] : kTimedParts) {
    if (means[name] > 0) figures[name + std::string("_ns")] = means[name];
  }
  if (means["tokens"] > 0) figures["new_tokens"] = means["tokens"];
  if (means["tokens"] > 1) figures["decode_tokens_per_s"] = (means["tokens"] - 1) * 1e9 / means["later_tokens"];
  return figures;
}

RoundMedians values_by_process(const Result& result, const std::string& key) {
  RoundMedians values;
  for (const ProcessRecord& process : *result.processes) {
    values.emplace_back();
    if (process.metrics && process.metrics->contains(key)) values.back().push_back(process.metrics->at(key));
  }
  return values;
}

void add_figures_to(std::optional<Figures>& metrics, Figures figures) {
  if (!figures.empty()) (metrics ? *metrics : metrics.emplace()).merge(figures);
}

}  // namespace

void RunTally::add(const protocol::RoundTimes& times, const RunAudio& audio, std::size_t count) {
  const bool heard = !audio.seconds.empty() && audio.seconds.front() > 0;
  if (!heard && times.counted.empty() && times.parts.empty()) return;
  for (std::size_t i = 0; i < times.samples.size(); ++i) {
    const std::size_t sample = (static_cast<std::uint64_t>(times.first_step) + i) % count;
    Sums& sums = processes_.back()[sample];
    sums["runs"] += 1;
    sums["ns"] += in_nanoseconds(times.samples[i]);
    if (heard) sums["seconds"] += audio.seconds.at(sample);
    if (!heard && i < times.counted.size())
      sums["seconds"] += static_cast<double>(times.counted[i]) / audio.output_rate;
    if (i >= times.parts.size()) continue;
    for (const auto& [name, member] : kTimedParts) sums[name] += in_nanoseconds(times.parts[i].*member);
    sums["tokens"] += static_cast<double>(times.parts[i].tokens);
  }
}

void RunTally::finish(Result& result) const {
  BySample all;
  for (std::size_t i = 0; i < processes_.size(); ++i) {
    add_figures_to(result.processes->at(i).metrics, figures_over(processes_[i]));
    for (const auto& [sample, sums] : processes_[i]) {
      for (const auto& [key, sum] : sums) all[sample][key] += sum;
    }
  }
  Figures figures = figures_over(all);
  if (result.samples && result.samples->chunk_ns)
    figures["worst_chunk"] = result.latency->max_ns / *result.samples->chunk_ns;
  add_figures_to(result.metrics, figures);
  for (const auto& [name, member] : kTimedParts) {
    const std::string key = name + std::string("_ns");
    if (!figures.contains(key)) continue;
    if (!result.parts) result.parts.emplace();
    PartRecord& part = result.parts->times.emplace_back(PartRecord{name, figures.at(key)});
    std::vector<double> values;
    for (const std::vector<double>& one : values_by_process(result, key))
      values.insert(values.end(), one.begin(), one.end());
    if (const auto bounds = interval_around(part.mean_ns, values)) part.interval = {bounds->low, bounds->high};
  }
}

void compare_parts(Result& result, const Result& baseline) {
  if (!result.parts || !baseline.parts) return;
  for (PartRecord& part : result.parts->times) {
    const std::string key = part.name + "_ns";
    if (const auto ratio = paired_ratio(values_by_process(baseline, key), values_by_process(result, key)))
      part.comparison = comparison_of(*ratio, result.comparison->margin, result.comparison->baseline);
  }
}

}  // namespace nndyno

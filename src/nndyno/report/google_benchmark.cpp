#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/report/report.h"
#include "nndyno/result/fields_json.h"
#include "nndyno/result/rounds.h"

namespace nndyno {
namespace {

struct Repetition {
  std::int64_t iterations = 0;
  double real_ns = 0;  // a mean, as all of Google Benchmark's times are
  double cpu_ns = 0;
  std::optional<double> per_second;
};

struct Family {
  std::string name;
  std::vector<Repetition> repetitions;
  std::optional<std::string> error;
  std::int64_t callers = 1;
};

// CPU time is known only for the whole result, so each process gets its part.
double cpu_share(const Result& result) {
  return result.costs && result.costs->cpu_ns ? *result.costs->cpu_ns / std::max(result.latency->mean_ns, 1.0) : 1;
}

void add_repetitions(Family& family, const Result& result) {
  const Latency& latency = *result.latency;
  const double busy = cpu_share(result);
  if (result.throughput) family.callers = result.throughput->concurrency;
  if (!result.processes) return family.repetitions.push_back({latency.count, latency.mean_ns, busy * latency.mean_ns});
  for (const ProcessRecord& process : *result.processes) {
    const auto [count, mean] = count_and_mean(process);
    if (count == 0) continue;
    family.repetitions.push_back({count, mean, busy * mean});
    if (const auto time = time_per_request(process)) family.repetitions.back().per_second = 1e9 / *time;
  }
}

std::vector<Family> families_of(std::span<const Document> documents) {
  std::vector<Family> families;
  std::map<std::string, std::size_t> places;
  const auto family = [&](const std::string& name) -> Family& {
    const std::size_t place = places.try_emplace(name, families.size()).first->second;
    return place < families.size() ? families[place] : families.emplace_back(Family{name});
  };
  for (const Document& document : documents) {
    for (const Result& result : document.results) {
      if (result.status == Status::skipped || (result.status == Status::ok && !result.latency)) continue;
      const std::string name = result.name + "/" + result.target + "/" + result.device;
      if (result.status != Status::ok) {
        family(name).error = result.reason.value_or(std::string(name_of(result.status)));
        continue;
      }
      add_repetitions(family(name), result);
      for (const ShapeRecord& shape : result.cycle.value_or(std::vector<ShapeRecord>())) {
        const double mean = shape.latency.mean_ns;
        family(name + "/" + shape.label).repetitions.push_back({shape.latency.count, mean, cpu_share(result) * mean});
      }
    }
  }
  return families;
}

std::array<double, 3> mean_median_deviation(const Family& family, auto time) {
  const std::vector<double> times = mapped(family.repetitions, time);
  const auto count = static_cast<double>(times.size());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / count;
  double squares = 0;
  for (const double each : times) squares += (each - mean) * (each - mean);
  return {mean, median(times), std::sqrt(squares / (count - 1))};
}

void add_family(Json& entries, const Family& family, std::size_t index) {
  const std::int64_t count = family.error ? 1 : std::ssize(family.repetitions);
  const auto add = [&](const std::string& suffix, const Json& more, const Repetition& times) {
    Json entry{{"name", family.name + suffix},
               {"family_index", index},
               {"per_family_instance_index", 0},
               {"run_name", family.name},
               {"run_type", suffix.empty() ? "iteration" : "aggregate"},
               {"repetitions", count},
               {"threads", family.callers}};
    entry.update(more);
    entry.update({{"iterations", times.iterations},
                  {"real_time", times.real_ns},
                  {"cpu_time", times.cpu_ns},
                  {"time_unit", "ns"}});
    if (times.per_second) entry["items_per_second"] = *times.per_second;
    entries.push_back(std::move(entry));
  };
  if (family.error)
    return add("", {{"repetition_index", 0}, {"error_occurred", true}, {"error_message", *family.error}}, {});
  for (std::int64_t i = 0; i < count; ++i) add("", {{"repetition_index", i}}, family.repetitions[i]);
  if (count < 2) return;
  const auto real = mean_median_deviation(family, &Repetition::real_ns);
  const auto cpu = mean_median_deviation(family, &Repetition::cpu_ns);
  const auto served = mean_median_deviation(family, [](const Repetition& each) { return each.per_second.value_or(0); });
  for (std::size_t i = 0; i < real.size(); ++i) {
    const std::string name(nth_name("mean, median, stddev", i));
    add("_" + name, {{"aggregate_name", name}, {"aggregate_unit", "time"}},
        {count, real[i], cpu[i], served[0] > 0 ? std::optional(served[i]) : std::nullopt});
  }
}

Json context_of(const Document& document) {
  const DeviceRecord device = document.devices.empty() ? DeviceRecord() : document.devices.front();
  const Machine& machine = device.before;
  return {{"date", document.started},
          {"host_name", device.name},
          {"executable", "nndyno"},
          {"num_cpus", machine.cpu_count},
          {"mhz_per_cpu", std::llround(machine.frequency_mhz.value_or(0))},
          {"cpu_scaling_enabled", machine.governor.value_or("performance") != "performance"},
          {"caches", Json::array()},
          {"load_avg", machine.load_average ? Json::array({*machine.load_average}) : Json::array()},
          {"library_version", "nndyno " + document.nndyno_version},
          {"library_build_type", "release"},
          {"json_schema_version", 1}};
}

}  // namespace

std::string to_google_benchmark(std::span<const Document> documents) {
  Json entries = Json::array();
  const std::vector<Family> families = families_of(documents);
  for (std::size_t i = 0; i < families.size(); ++i) add_family(entries, families[i], i);
  return json_text(
      {{"context", context_of(documents.empty() ? Document() : documents.front())}, {"benchmarks", entries}});
}

}  // namespace nndyno

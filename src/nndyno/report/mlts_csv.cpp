#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "nndyno/core/containers.h"
#include "nndyno/report/report.h"
#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

constexpr std::size_t kBuckets = 32;

// In the order in which MLTS's script recognises them.
constexpr std::array kEvaluatorKeys{
    "top_1", "top_2", "top_3", "top_4", "top_5", "max_mel_cep_distortion", "max_log_f0_error", "max_phone_error_rate"};

// The script takes no quotes, and a line that begins with # for a comment.
std::string cell(const std::string& text) {
  std::string plain = printable(text);
  std::ranges::replace_if(plain, [](char c) { return c == ',' || c == '"'; }, ' ');
  return plain.find_first_of("=+-@#") == 0 ? "'" + plain : plain;
}

std::string latency_block(const Histogram& times, std::int64_t count, double mean_ns, double min_ns, double max_ns) {
  const double width = (max_ns - min_ns) / (kBuckets - 1);
  std::array<std::int64_t, kBuckets> buckets{};
  for (std::size_t i = 0; i < std::min(times.values_ns.size(), times.counts.size()); ++i) {
    const double place = width > 0 ? (static_cast<double>(times.values_ns[i]) - min_ns) / width + 1e-9 : 0;
    buckets[static_cast<std::size_t>(std::clamp(place, 0.0, kBuckets - 1.0))] += times.counts[i];
  }
  return fmt::format(",{},{},{},{},{},{}", count, mean_ns * static_cast<double>(count) / 1e9, min_ns / 1e9, width / 1e9,
                     kBuckets, fmt::join(buckets, ","));
}

std::string compile_block(const std::vector<Duration>& times) {
  if (times.empty()) return ",false";
  Distribution all;
  all.add(times);
  return ",true" + latency_block(all.histogram(), all.count(), all.mean(), all.min(), all.max());
}

// The script needs these on every row but the baseline. Without --compile-cache, each worker has still compiled once.
std::vector<Duration> plain_compile_times(const Result& result) {
  if (result.cache && !result.cache->without_ns.empty()) return result.cache->without_ns;
  std::vector<Duration> times;
  if (result.processes) times = mapped(*result.processes, &ProcessRecord::compile_ns);
  if (times.empty() && result.costs) times.emplace_back(std::llround(result.costs->compile_ns));
  return times;
}

std::string mlts_row_of(const Result& result, const Result& baseline) {
  const Latency& latency = *result.latency;
  double largest_error = 0;
  for (const OutputCheck& check : result.output_checks.value_or(std::vector<OutputCheck>())) {
    largest_error = check.error.non_finite > 0 ? std::numeric_limits<double>::infinity()
                                               : std::max(largest_error, check.error.max_abs);
  }
  std::string keys;
  std::string values;
  for (const char* key : kEvaluatorKeys) {
    const auto has_it = [&](const Result& one) { return one.metrics && one.metrics->contains(key); };
    if (!has_it(result) || !has_it(baseline)) continue;  // the script subtracts the baseline's
    keys += fmt::format(",{}", key);
    values += fmt::format(",{}", result.metrics->at(key));
  }
  std::vector<std::string> errors = result.test->problems;
  if (result.fault) errors.push_back(result.fault->message);

  std::string row = cell(result.name) + (&result == &baseline ? ",TFLite_CPU" : ",TFLite_NNAPI");
  row += latency_block(latency.histogram, latency.count, latency.mean_ns, latency.min_ns, latency.max_ns);
  row += fmt::format(",{},{},{},{}{}{}", largest_error, result.test->inputs, std::ranges::count(keys, ','),
                     errors.size(), keys, values);
  for (const std::string& error : errors) row += "," + cell(error);
  const CacheRecord cache = result.cache.value_or(CacheRecord());
  return row + compile_block(plain_compile_times(result)) + compile_block(cache.saving_ns) +
         compile_block(cache.cached_ns) + fmt::format(",{}\n", cache.size_bytes);
}

}  // namespace

std::string to_mlts_csv(const Document& document) {
  std::string stamp = document.started;
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':' || c == 'Z'; });
  std::ranges::replace(stamp, 'T', '_');
  std::string text =
      fmt::format("{},{}\n", stamp, document.devices.empty() ? "" : cell(document.devices.front().before.os));
  text +=
      "#name,backend,latency block,largest error,test set size,key count,error count,keys,values,errors,compilation "
      "blocks,cache size\n";
  std::map<std::string, std::vector<const Result*>> timed;
  for (const Result& result : document.results) {
    if (result.latency && result.test) {
      timed[result.name].push_back(&result);
      text += mlts_row_of(result, *timed[result.name].front());  // the baseline is the first target on which it ran
    } else {
      text +=
          fmt::format("#{} on {} has no times: {}\n", cell(result.name), cell(result.target), name_of(result.status));
    }
  }
  // It needs a second row too, and takes the compile times only from that.
  for (const auto& [name, results] : timed) {
    if (results.size() == 1) text += mlts_row_of(*results.front(), *results.front());
  }
  return text;
}

}  // namespace nndyno

#include "nndyno/result/document.h"

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/fault.h"
#include "nndyno/result/outcome.h"
#include "nndyno/result/rounds.h"

namespace nndyno {

void Result::fail(const Error& error) {
  end_as(status_of(error.kind()), error.what());
  fault = fault_of(error);
}

void Result::end_as(Status ending, std::string why) {
  status = ending;
  reason = std::move(why);
}

void Result::fail_check(const std::string& why) {
  status = Status::failed;
  reason = reason ? *reason + "; " + why : why;
}

bool Result::cannot_tell() const { return status == Status::failed && !fault && unjudged_limit(*this) != nullptr; }

Latency latency_of(const Distribution& runs, const Estimate& median) {
  Latency latency{.median_ns = median.value,
                  .mean_ns = runs.mean(),
                  .stddev_ns = runs.deviation(),
                  .min_ns = runs.min(),
                  .p90_ns = runs.tail_quantile(0.9),
                  .p99_ns = runs.tail_quantile(0.99),
                  .max_ns = runs.max(),
                  .count = runs.count(),
                  .histogram = runs.histogram()};
  if (median.interval)
    std::tie(latency.low_ns, latency.high_ns) = std::tie(median.interval->low, median.interval->high);
  return latency;
}

RoundMedians round_medians(const std::vector<ProcessRecord>& processes) {
  return mapped(processes,
                [](const ProcessRecord& process) { return mapped(process.rounds, &RoundRecord::median_ns); });
}

std::vector<double> round_times(const ProcessRecord& process) {
  if (process.sample_mean_ns) return {*process.sample_mean_ns};
  return mapped(process.rounds, [](const RoundRecord& round) { return std::max(round.median_ns, 1.0); });
}

std::pair<std::int64_t, double> count_and_mean(const ProcessRecord& process) {
  double count = 0;
  double total = 0;
  for (const RoundRecord& round : process.rounds) {
    count += static_cast<double>(round.count);
    total += round.mean_ns * static_cast<double>(round.count);
  }
  return {std::llround(count), total / count};
}

RoundMedians times_per_request(const std::vector<ProcessRecord>& processes) {
  RoundMedians times;
  for (const ProcessRecord& process : processes) {
    auto& of_process = times.emplace_back();
    for (const RoundRecord& round : process.rounds) {
      if (round.span_ns)
        of_process.push_back(static_cast<double>(round.span_ns->count()) / static_cast<double>(round.count));
    }
  }
  return times;
}

std::optional<double> time_per_request(const ProcessRecord& process) {
  double span = 0;
  double count = 0;
  for (const RoundRecord& round : process.rounds) {
    span += static_cast<double>(round.span_ns.value_or(Duration()).count());
    count += static_cast<double>(round.count);
  }
  return span > 0 && count > 0 ? std::optional(span / count) : std::nullopt;
}

Estimate throughput_estimate(const std::vector<ProcessRecord>& processes) {
  std::vector<double> rates;
  for (const ProcessRecord& process : processes) {
    if (const auto time = time_per_request(process)) rates.push_back(1e9 / *time);
  }
  return geometric_mean(rates);
}

}  // namespace nndyno

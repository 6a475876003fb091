#include "nndyno/result/document.h"

namespace nndyno {

void Result::fail(const Error& error) {
  // Each kind of error but bad_input has a status of its own name.
  status = enum_named<Status>(name_of(error.kind())).value_or(Status::failed);
  reason = error.what();
  fault = fault_of(error);
}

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
  RoundMedians medians;
  for (const ProcessRecord& process : processes) {
    auto& of_process = medians.emplace_back();
    for (const RoundRecord& round : process.rounds) of_process.push_back(round.median_ns);
  }
  return medians;
}

}  // namespace nndyno

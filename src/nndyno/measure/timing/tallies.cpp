#include "nndyno/measure/timing/tallies.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/protocol/codec.h"

namespace nndyno {
namespace {

Warning missed_rate_warning(const Throughput& throughput) {
  std::string message = fmt::format(
      "it cannot keep {:g} requests a second, and served {:.4g}; the queue grows for as long as a run lasts, and so "
      "does the latency",
      *throughput.rate, throughput.per_second);
  if (throughput.unserved > 0)
    message += fmt::format(", which leaves out {} that were never begun", *throughput.unserved);
  return {"rate_not_kept", message, {{"rate", *throughput.rate}, {"per_second", throughput.per_second}}};
}

// Runs on a shared model go through its streams, where it says that it has such.
std::optional<Warning> streams_warning(const Result& result, std::int64_t lanes) {
  constexpr const char* kStreams = "property.NUM_STREAMS";
  const Settings& settings = result.in_force->settings;
  const auto streams = settings.contains(kStreams) ? parse_integer(settings.at(kStreams)) : std::nullopt;
  if (!streams || *streams < 1 || *streams >= lanes) return std::nullopt;
  return Warning{
      "few_streams",
      fmt::format("it works on {0} of the {1} requests at a time, while the others wait; for all at once, give "
                  "the target {2}={1} and threads={1} or more",
                  *streams, lanes, kStreams),
      {{"streams", *streams}}};
}

}  // namespace

void ServiceTally::add(const protocol::RoundTimes& part, RoundRecord& record) {
  if (!record.span_ns) stretches_.emplace_back();
  auto& [service, least_latency, behind] = stretches_.back();
  service = part.service;
  for (const Duration sample : part.samples) least_latency = std::min(least_latency, sample);
  record.span_ns = service.span;
  if (!rate_) return;

  // On time, the last request ends one latency after it was due. No lane can be busy for longer than the span.
  const auto gap = std::chrono::duration<double>(1 / *rate_);
  const auto scheduled = std::chrono::duration_cast<Duration>(gap * record.count);
  const Duration lag = service.span - least_latency - scheduled;
  record.span_ns = std::max({scheduled, scheduled + lag, service.busy / lanes_});
  // Lanes that are not all busy yet may still be queuing inside the runtime.
  const bool queued = lanes_ > 1 && lag > gap && lag > scheduled / 100 && lag > service.busy / record.count;
  behind = queued || service.busy / lanes_ > scheduled;
}

// One stall near a process's end says nothing of the target.
bool ServiceTally::kept_rate() const {
  return 2 * std::ranges::count_if(stretches_, &Stretch::behind) <= std::ssize(stretches_);
}

void ServiceTally::finish(Result& result, bool shared) const {
  constexpr std::int64_t kLeastRequestsEach = 4;
  const Estimate served = throughput_estimate(*result.processes);
  Throughput& throughput = result.throughput.emplace(Throughput{.per_second = served.value, .concurrency = lanes_});
  if (served.interval)
    std::tie(throughput.low, throughput.high) = std::tie(served.interval->low, served.interval->high);
  result.costs->runs_per_second = served.value;
  if (lanes_ > 1) throughput.shared = shared;
  if (auto warning = streams_warning(result, lanes_)) result.warnings.push_back(std::move(*warning));

  if (rate_) {
    Duration busy{};
    std::int64_t unserved = 0;
    for (const Stretch& stretch : stretches_) {
      busy += stretch.service.busy;
      unserved += stretch.service.unserved;
    }
    throughput.rate = rate_;
    throughput.kept = kept_rate();
    throughput.service_ns = static_cast<double>(busy.count()) / static_cast<double>(result.latency->count);
    throughput.unserved = unserved;
    if (!kept_rate()) result.warnings.push_back(missed_rate_warning(throughput));
  } else if (lanes_ > 1 && result.status == Status::ok &&
             result.latency->count < kLeastRequestsEach * lanes_ * std::ssize(*result.processes)) {
    result.warnings.push_back(
        {"few_requests", fmt::format("each process served too few requests to keep {} in flight, so the throughput may "
                                     "read low; raise --iterations or --duration",
                                     lanes_)});
  }
}

CycleTally::CycleTally(const std::vector<std::string>& labels) {
  for (const std::string& label : labels) shapes_.emplace_back().record.label = label;
}

void CycleTally::begin_process(const std::vector<protocol::Step>& steps) {
  for (std::size_t i = 0; i < shapes_.size(); ++i) {
    shapes_[i].record.inputs = infos_of(steps.at(i).inputs);
    shapes_[i].rounds.emplace_back();
  }
}

void CycleTally::add(const std::vector<protocol::ShapeTimes>& times) {
  if (times.size() != shapes_.size()) throw protocol::malformed();
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto& [writes, runs, repeats] = times[i];
    if (writes.empty() || writes.size() != runs.size()) throw protocol::malformed();
    std::vector<Duration> totals(writes.size());
    std::ranges::transform(writes, runs, totals.begin(), std::plus());
    Tally& shape = shapes_[i];
    shape.rounds.back().push_back(median_ns(totals));
    shape.totals.add(totals);
    shape.writes.add(writes);
    shape.runs.add(runs);
    shape.repeats.add(repeats);
  }
}

std::vector<ShapeRecord> CycleTally::records() const {
  std::vector<ShapeRecord> records;
  for (const Tally& shape : shapes_) {
    ShapeRecord& record = records.emplace_back(shape.record);
    record.latency = latency_of(shape.totals, median_estimate(shape.totals, shape.rounds));
    record.write_ns = shape.writes.quantile(0.5);
    record.run_ns = shape.runs.quantile(0.5);
    record.repeat_ns = shape.repeats.quantile(0.5);
    record.change_ns = record.latency.median_ns - record.repeat_ns;
  }
  return records;
}

}  // namespace nndyno

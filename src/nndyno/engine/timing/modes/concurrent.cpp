#include "nndyno/engine/timing/modes/concurrent.h"

#include <fmt/format.h>

#include "nndyno/result/doubts.h"
#include "nndyno/result/rounds.h"

namespace nndyno {
namespace {

// Runs on a shared model go through its streams, where it says that it has such.
std::optional<Warning> streams_warning(const Result& result, std::int64_t threads) {
  const std::optional<RequestStreams>& streams = result.in_force->streams;
  if (!streams || streams->count >= threads) return std::nullopt;
  return Warning{
      Doubt::few_streams,
      fmt::format("it works on {0} of the {1} requests at a time, while the others wait; for all at once, give "
                  "the target {2}={1} and threads={1} or more",
                  streams->count, threads, streams->option),
      {{"streams", streams->count}}};
}

}  // namespace

void ConcurrentTiming::begin_process(Session& session, const protocol::Bind& /*bind*/) {
  shared_ = session.runtime().capabilities.share;
  session.worker().call(protocol::StartRequestThreads{threads_, served_});
}

void ConcurrentTiming::send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> /*cpu*/) const {
  worker.send(protocol::TimeConcurrent{round});
}

Throughput& ConcurrentTiming::add_throughput(Result& result) const {
  const Estimate served = throughput_estimate(*result.processes);
  Throughput& throughput = result.throughput.emplace(Throughput{.per_second = served.value, .concurrency = threads_});
  if (served.interval)
    std::tie(throughput.low, throughput.high) = std::tie(served.interval->low, served.interval->high);
  result.costs->runs_per_second = served.value;
  if (result.samples)
    result.samples->used = std::min(result.samples->used, result.latency->count * result.samples->batch);
  if (threads_ > 1) throughput.shared = shared_;
  if (auto warning = streams_warning(result, threads_)) result.warnings.push_back(std::move(*warning));
  return throughput;
}

void ConcurrentTiming::finish(Result& result) const {
  constexpr std::int64_t kLeastRequestsEach = 4;
  add_throughput(result);
  const bool few = result.latency->count < kLeastRequestsEach * threads_ * std::ssize(*result.processes);
  if (threads_ == 1 || result.status != Status::ok || !few) return;
  result.warnings.push_back(
      {Doubt::few_requests,
       fmt::format("each process served too few requests to keep {} in flight, so the throughput may "
                   "read low; raise --iterations or --duration",
                   threads_)});
}

std::unique_ptr<TimingMode> concurrent_timing(std::int64_t threads) {
  return std::make_unique<ConcurrentTiming>(threads);
}

}  // namespace nndyno

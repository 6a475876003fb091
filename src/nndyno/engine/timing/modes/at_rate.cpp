#include <fmt/format.h>

#include <algorithm>

#include "nndyno/engine/timing/modes/concurrent.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

Warning missed_rate_warning(const Throughput& throughput) {
  std::string message = fmt::format(
      "it cannot keep {:g} requests a second, and served {:.4g}; the queue grows for as long as a run lasts, and so "
      "does the latency",
      *throughput.rate, throughput.per_second);
  if (throughput.unserved > 0)
    message += fmt::format(", which leaves out {} that were never begun", *throughput.unserved);
  return {Doubt::rate_not_kept, message, {{"rate", *throughput.rate}, {"per_second", throughput.per_second}}};
}

// Requests fall due at a fixed rate, and their latency counts from then.
class TimingAtRate final : public ConcurrentTiming {
 public:
  TimingAtRate(std::int64_t threads, double rate) : ConcurrentTiming(threads), rate_(rate) {}

  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override {
    if (round.warm_up) return ConcurrentTiming::send(worker, round, cpu);
    worker.send(protocol::TimeAtRate{round, rate_});
  }

  void add(const protocol::RoundTimes& times, RoundRecord& record) override {
    if (!record.span_ns) rounds_.emplace_back();
    ConcurrentTiming::add(times, record);
    auto& [service, least_latency, behind] = rounds_.back();
    service = times.service;
    for (const Duration sample : times.samples) least_latency = std::min(least_latency, sample);
    // On time, the last request ends one latency after it was due. No thread can be busy for longer than the span.
    const Duration scheduled = due_after(record.count);
    const Duration lag = service.span - least_latency - scheduled;
    record.span_ns = std::max({scheduled, scheduled + lag, service.busy / threads()});
    // Threads that are not all busy yet may still be queuing inside the runtime.
    const bool queued = threads() > 1 && lag > gap() && lag > scheduled / 100 && lag > service.busy / record.count;
    behind = queued || service.busy / threads() > scheduled;
  }

  void finish(Result& result) const override {
    Duration busy{};
    std::int64_t unserved = 0;
    for (const ServedRound& round : rounds_) {
      busy += round.service.busy;
      unserved += round.service.unserved;
    }
    Throughput& throughput = add_throughput(result);
    throughput.rate = rate_;
    throughput.kept = kept_rate();
    throughput.service_ns = static_cast<double>(busy.count()) / static_cast<double>(result.latency->count);
    throughput.unserved = unserved;
    if (!kept_rate()) result.warnings.push_back(missed_rate_warning(throughput));
  }

  Duration gap() const override { return due_after(1); }

  std::optional<LongTurns> long_turns(Duration latency) const override {
    return LongTurns{std::max({4 * kLongRound, 5 * latency, due_after(3)}), true};
  }

  Duration time_spent(const protocol::Round& round, const RoundRecord& /*record*/) const override {
    return round.duration;
  }

  // A latency behind a queue that grows is no figure.
  Basis basis() const override { return kept_rate() ? Basis::latency : Basis::throughput; }

 private:
  struct ServedRound {
    protocol::Service service;
    Duration least_latency = Duration::max();
    bool behind = false;
  };

  Duration due_after(std::int64_t requests) const {
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(1 / rate_) * requests);
  }

  // One stall near a process's end says nothing of the target.
  bool kept_rate() const { return 2 * std::ranges::count_if(rounds_, &ServedRound::behind) <= std::ssize(rounds_); }

  double rate_;
  std::vector<ServedRound> rounds_;
};

}  // namespace

std::unique_ptr<TimingMode> timing_at_rate(std::int64_t threads, double rate) {
  return std::make_unique<TimingAtRate>(threads, rate);
}

}  // namespace nndyno

#pragma once

#include "nndyno/engine/timing/modes/mode.h"

namespace nndyno {

// Several requests are in flight, each on a thread that runs back to back.
class ConcurrentTiming : public TimingMode {
 public:
  explicit ConcurrentTiming(std::int64_t threads) : threads_(threads) {}

  void begin_process(Session& session, const protocol::Bind& bind) override;
  void send(Worker& worker, const protocol::Round& round, std::optional<std::int32_t> cpu) const override;
  void add(const protocol::RoundTimes& times, RoundRecord& record) override {
    record.span_ns = times.service.span;
    served_ += std::ssize(times.samples);
  }
  void finish(Result& result) const override;

  std::optional<LongTurns> long_turns(Duration latency) const override {
    return LongTurns{std::max(kLongRound, 5 * latency)};
  }
  Basis basis() const override { return Basis::throughput; }
  std::int64_t model_copies() const override { return threads_; }

 protected:
  std::int64_t threads() const { return threads_; }
  Throughput& add_throughput(Result& result) const;

 private:
  std::int64_t threads_;
  bool shared_ = false;
  std::int64_t served_ = 0;  // the next process goes on from that sample
};

}  // namespace nndyno

// What a contender adds up besides its latencies, when it serves traffic or cycles through shapes.
#pragma once

#include "nndyno/measure/timing/options.h"
#include "nndyno/protocol/messages.h"
#include "nndyno/result/document.h"

namespace nndyno {

class ServiceTally {
 public:
  explicit ServiceTally(const Traffic& traffic) : lanes_(traffic.concurrency.value_or(1)), rate_(traffic.rate) {}

  // Takes a round, or its next part, which `record` has counted already. Sets the record's span.
  void add(const protocol::RoundTimes& part, RoundRecord& record);

  bool kept_rate() const;

  // Writes the throughput and its warnings into a result that has its latency and its processes.
  void finish(Result& result, bool shared) const;

 private:
  struct Stretch {
    protocol::Service service;
    Duration least_latency = Duration::max();
    bool behind = false;
  };

  std::int64_t lanes_;
  std::optional<double> rate_;
  std::vector<Stretch> stretches_;  // one for each round
};

class CycleTally {
 public:
  explicit CycleTally(const std::vector<std::string>& labels);

  void begin_process(const std::vector<protocol::Step>& steps);
  void add(const std::vector<protocol::ShapeTimes>& times);
  std::vector<ShapeRecord> records() const;

 private:
  struct Tally {
    ShapeRecord record;
    RoundMedians rounds;
    Distribution totals;
    Distribution writes;
    Distribution runs;
    Distribution repeats;
  };

  std::vector<Tally> shapes_;
};

}  // namespace nndyno

#pragma once

#include <deque>

#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/timing/job_source.h"
#include "nndyno/engine/timing/round_notes.h"
#include "nndyno/result/net_times.h"

namespace nndyno {

// What one result generates, over and over.
struct Script {
  protocol::Decoder decoder;
  TokenIds history;  // in the cache before the prompt
  TokenIds prompt;
  TokenIds forced;  // if any, timed generations go on with these, whatever they choose
  std::int64_t new_tokens = 1;
  std::string group;  // times are compared only within one
  RoundExtras extras;
};

// A run is the choice of one token, so that targets take turns within a generation. Its latency is the gap between two,
// or with only one new token the time to that.
class GeneratingJob final : public JobSource {
 public:
  GeneratingJob(Job& job, Script script, const TimingOptions& options, Device& device)
      : JobSource(job, script.group, script.extras, options, device), script_(std::move(script)) {}

  void start(const Warmup& warmup) override;
  void order(const Turn& turn) override;
  std::int64_t take(const Turn& turn) override;
  void stop() override;
  void finish() override;

  bool sound() const override { return !chosen_.empty() && JobSource::sound(); }
  Duration pace() const override { return pace_; }
  std::int64_t memory_needed() const override { return memory_for(1); }
  std::optional<LongTurns> long_turns() const override { return std::nullopt; }
  std::optional<Sequence> sequence() const override { return Sequence{script_.new_tokens, generation_time_}; }

  Basis basis() const override { return Basis::latency; }
  RoundMedians rounds(Basis /*of*/) const override {
    return script_.extras.net_ratios ? net_rounds(processes_) : round_medians(processes_);
  }
  Estimate figure() const override { return median(); }

  const RoundMedians& first_tokens() const { return first_tokens_; }

 private:
  // The tokens of one request. They are all of one generation, whose first is alone.
  struct TokenRange {
    std::int64_t first = 0;
    std::int64_t count = 1;
  };

  void warm_up(const Warmup& warmup);
  TokenRange send(std::int64_t most, const Turn& turn, bool warming);
  protocol::RoundTimes receive(TokenRange stretch);
  void count(TokenRange stretch, const protocol::RoundTimes& times, std::vector<Duration>& round);
  void describe(Generation& generation) const;

  Script script_;
  std::int64_t next_ = 0;  // the token of its generation that will be asked for
  std::deque<TokenRange> ordered_;
  bool in_place_ = false;

  RoundMedians first_tokens_;
  std::vector<Distribution> process_gaps_;
  std::map<std::int64_t, std::vector<double>> gaps_at_;
  TokenIds chosen_;  // in the first generation
  TokenIds tokens_;  // in one that went on with its own
  bool wavered_ = false;

  Duration pace_ = kRound;  // both are guesses, if there is no warm-up
  Duration generation_time_ = std::chrono::seconds(1);
};

}  // namespace nndyno

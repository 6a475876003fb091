// What timed runs took beside the audio that they stand for, and part by part where a model has parts.
#pragma once

#include "nndyno/protocol/messages.h"
#include "nndyno/result/document.h"

namespace nndyno {

// The audio of a job's runs: what they take, or else what they make.
struct RunAudio {
  std::vector<double> seconds;  // for each step
  bool streamed = false;
  std::optional<std::uint64_t> output;
  double output_rate = 1;
};

class RunTally {
 public:
  void begin_process() { processes_.emplace_back(); }
  // `count` is that of the samples. A stream's chunks are all alike, and count as one.
  void add(const protocol::RoundTimes& times, const RunAudio& audio, std::size_t count);
  // The result has its latency and its processes.
  void finish(Result& result) const;

 private:
  using Sums = std::map<std::string, double>;
  using BySample = std::map<std::size_t, Sums>;

  std::vector<BySample> processes_;
};

// Gives each part of a result its ratio to the baseline's.
void compare_parts(Result& result, const Result& baseline);

}  // namespace nndyno

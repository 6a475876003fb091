#pragma once

#include "nndyno/measure/eval.h"

namespace nndyno {

// As a target's `threads`, it leaves their number to the search.
inline constexpr int kAnyThreads = 0;

// docs/tune.md describes each.
struct TuneOptions {
  // The models, the targets, the device, the samples and the limits on quality. The first model is the reference, and
  // hf:OWNER/REPO stands for its variants. The task is `lm` for a language model, whatever it says here.
  EvalOptions eval{.task = "agree"};
  std::optional<Goal> goal;           // absent: latency, or for a language model decode
  std::vector<std::int64_t> threads;  // none: the powers of 2 below the number of cores, and that
  std::optional<Duration> max_latency;
  std::optional<std::int64_t> max_memory;  // in bytes
  std::optional<Duration> max_time;

  std::optional<std::int64_t> concurrency;  // for throughput; absent: the number of cores
  std::optional<std::string> energy_source;
  std::optional<std::int64_t> prompt_tokens;
  std::optional<std::int64_t> new_tokens;
  std::optional<std::int64_t> capacity;
};

// Searches for the model and the target that do best within the limits. The document's `choice` is absent if none keeps
// them. A candidate that fails is a result; bad options, samples and files are thrown.
Document tune(const TuneOptions& options);

}  // namespace nndyno

// Times language models' generations, for each command that does.
#pragma once

#include "nndyno/engine/timing/paired.h"

namespace nndyno {

constexpr std::int64_t kUsualPrompt = 128;
constexpr std::int64_t kUsualNewTokens = 64;
constexpr std::int64_t kMostTokens = 1 << 20;

// Where one job generates.
struct Lengths {
  std::int64_t depth = 0;
  std::int64_t prompt_tokens = kUsualPrompt;  // unless a prompt is given
  std::string group;                          // times are compared only within one
};

// Most are as in GenerateOptions.
struct Generations {
  TimingOptions timing;
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_ids;
  std::int64_t new_tokens = 1;
  std::optional<std::int64_t> capacity;
  std::optional<std::string> tokenizer;
  std::uint64_t seed = 0;
  bool cold_start = false;
  bool whole_cache = false;  // memory is counted for as long a text as the application allows
  // Whether a result breaks a bound on memory that only a run at that length can show to be kept. Empty if none is set.
  std::function<bool(const Result&)> too_large;
  RoundExtras extras;
};

// Throws for numbers that make no sense, whatever the models.
void check_lengths(std::int64_t new_tokens, std::optional<std::int64_t> capacity);

// There are lengths for each job.
void time_generations(Document& document, std::vector<Job>& jobs, const std::vector<Lengths>& lengths,
                      const Generations& options, Device& device);

}  // namespace nndyno

// The part of a result that generate fills in. docs/result.schema.json describes each key.
#pragma once

#include "nndyno/result/accuracy.h"
#include "nndyno/result/timing.h"

namespace nndyno {

NNDYNO_ENUM(CachePlace, none, inside, in_place, fed_back)

struct Generation {
  std::int64_t prompt_tokens = 0;
  std::int64_t new_tokens = 0;
  std::int64_t depth = 0;
  CachePlace cache = CachePlace::none;
  std::optional<std::int64_t> capacity;
  std::optional<std::int64_t> kv_cache_bytes;
  std::int64_t count = 0;

  double first_token_ns = 0;
  double prefill_tokens_per_s = 0;
  std::optional<double> decode_tokens_per_s;
  std::optional<double> gap_p90_ns;
  double load_time_ns = 0;
  double peak_memory_bytes = 0;
  std::map<std::string, Bounds> intervals;
  std::optional<Comparison> first_token_comparison;

  std::vector<double> gaps_ns;
  std::optional<std::int64_t> worst_position;

  std::vector<std::int64_t> prompt;
  std::vector<std::int64_t> tokens;
  std::optional<std::string> text;
  std::optional<std::int64_t> shared_tokens;
  NNDYNO_FIELDS(prompt_tokens, new_tokens, depth, cache, capacity, kv_cache_bytes, count, first_token_ns,
                prefill_tokens_per_s, decode_tokens_per_s, gap_p90_ns, load_time_ns, peak_memory_bytes, intervals,
                first_token_comparison, gaps_ns, worst_position, prompt, tokens, text, shared_tokens)
};

}  // namespace nndyno

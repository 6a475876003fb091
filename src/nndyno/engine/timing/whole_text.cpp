#include "nndyno/engine/timing/whole_text.h"

#include <fmt/format.h>

#include "nndyno/engine/guard.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestFill = 60s;
constexpr Duration kTellsPace = 2s;
constexpr std::int64_t kFillPiece = 128;

void raise_memory(Result& result, const MemoryUse& use) {
  MemoryUse& memory = *result.costs->memory;
  memory = {std::max(memory.added_bytes, use.added_bytes), std::max(memory.peak_bytes, use.peak_bytes),
            std::max(memory.process_bytes, use.process_bytes), std::max(memory.device_bytes, use.device_bytes)};
  result.generation->peak_memory_bytes = static_cast<double>(memory.peak_bytes);
  result.generation->intervals.erase("peak_memory_bytes");
}

// Generates as --depth does, but fills the cache in stages, so as to stop once the model is too large. Returns whether
// it came to an answer in time.
bool measure_at_depth(Job& job, const Script& script, std::int64_t depth,
                      const std::function<bool(const Result&)>& too_large, Device& device) {
  DecoderSession session(device, job, script.decoder);
  Worker& worker = session.worker();
  const Duration began = device.clock();
  for (TokenIds history;;) {
    const std::int64_t end = std::min(depth, (std::ssize(history) / kFillPiece * 5 / 4 + 1) * kFillPiece);
    while (std::ssize(history) < end) history.push_back(script.prompt[history.size() % script.prompt.size()]);
    const bool full = end == depth;
    const double share = static_cast<double>(end) / static_cast<double>(depth);
    device.observer().progress(fmt::format("measuring the memory of {} on its longest text", job.result.name), share);
    worker.call(protocol::BeginGeneration{history, script.prompt, script.forced, true});
    // A model with no cache runs only when it generates.
    if (full || !script.decoder.cached)
      worker.call(protocol::TimeTokens{{.most_runs = full ? script.new_tokens : 1, .warm_up = true}});
    raise_memory(job.result, worker.call(protocol::ReadMemory{}));
    if (full || too_large(job.result)) return true;
    const Duration spent = device.clock() - began;
    if (spent > kTellsPace && spent / share > kLongestFill) return false;
  }
}

}  // namespace

void count_whole_text(Job& job, const Script& script, const std::function<bool(const Result&)>& too_large,
                      Device& device) {
  Result& result = job.result;
  Generation& generation = *result.generation;
  const std::int64_t capacity = script.decoder.capacity;
  const std::int64_t depth = capacity - generation.prompt_tokens - generation.new_tokens;
  if (generation.capacity || depth <= generation.depth || !result.costs || !result.costs->memory) return;
  generation.capacity = capacity;
  const MemoryUse timed = *result.costs->memory;
  MemoryUse estimate = timed;
  if (auto& cache = generation.kv_cache_bytes) {
    const std::int64_t growth = cache_bytes_of(job, script.decoder, false, capacity).value_or(*cache) - *cache;
    *cache += growth;
    estimate.peak_bytes += growth * (generation.cache == CachePlace::fed_back ? 2 : 1);  // the past and the present
  }
  raise_memory(result, estimate);
  if (!too_large || too_large(result)) return;
  result.costs->memory = timed;
  guarded(job, [&] {
    if (measure_at_depth(job, script, depth, too_large, device)) return;
    raise_memory(result, estimate);
    result.warnings.push_back(
        {Doubt::uncounted_cache,
         fmt::format("its text may grow to {} tokens, and to measure its memory there would take over a minute; lower "
                     "--capacity, or give `nndyno generate` --depth {} and the time",
                     capacity, depth)});
  });
}

}  // namespace nndyno

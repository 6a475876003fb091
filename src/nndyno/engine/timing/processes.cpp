#include "nndyno/engine/timing/processes.h"

#include <algorithm>

#include "nndyno/result/doubts.h"

namespace nndyno {

std::optional<MemoryUse> memory_over(const std::vector<ProcessRecord>& processes) {
  std::optional<MemoryUse> memory;
  for (const ProcessRecord& process : processes) {
    if (!process.memory) continue;
    const std::int64_t peak = std::max(memory ? memory->peak_bytes : 0, process.memory->peak_bytes);
    memory = process.memory;
    memory->peak_bytes = peak;
  }
  return memory;
}

void warn_if_unsettled(Result& result) {
  constexpr double kNoticeableFall = 1.03;
  std::vector<double> falls;
  for (const std::vector<double>& rounds : round_medians(*result.processes)) {
    if (rounds.size() > 1) falls.push_back(std::max(rounds.front(), 1.0) / std::max(rounds.back(), 1.0));
  }
  const auto interval = falls.empty() ? std::nullopt : geometric_mean(falls).interval;
  if (!interval || interval->low <= kNoticeableFall) return;
  result.warnings.push_back(
      {Doubt::unsettled, "it was still getting faster while it was timed; give it a longer --warmup"});
}

}  // namespace nndyno

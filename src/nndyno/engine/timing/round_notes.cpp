#include "nndyno/engine/timing/round_notes.h"

#include <numeric>

#include "nndyno/stats/distribution.h"

namespace nndyno {

void RoundNotes::add(const protocol::RoundTimes& times) {
  const Duration running = std::reduce(times.samples.begin(), times.samples.end());
  held_ += std::min(running, times.held_time.value_or(running));
  waited_ |= times.held_time && times.held_time < running;
  runs_ += std::ssize(times.samples);
  if (!times.yardstick) return;
  build_ = times.yardstick->build;
  yardsticks_.push_back(times.yardstick->time);
}

void RoundNotes::write(const Job& job, RoundRecord& round, ProcessRecord& process) const {
  // Several threads may be waiting for each other, which is the model's own cost.
  if (waited_ && job.target.threads == 1)
    round.held_ns = std::max(static_cast<double>(held_.count()) / static_cast<double>(runs_), 1.0);
  if (yardsticks_.empty()) return;
  round.yardstick_ns = std::max(median_ns(yardsticks_), 1.0);
  process.yardstick = build_;
}

}  // namespace nndyno

#include "nndyno/engine/timing/job_source.h"

#include <algorithm>

#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

template <class Value>
std::optional<double> median_over(const std::vector<ProcessRecord>& processes, Value value) {
  std::vector<Duration> times;
  for (const ProcessRecord& process : processes) {
    if (const std::optional<Duration> time = process.*value) times.push_back(*time);
  }
  return times.empty() ? std::nullopt : std::optional(median_ns(times));
}

// That of the last, since the first was also asked to explain itself, but with the highest peak of any.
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

// Noise alone can bring warm-up to its cap, so this warns only if the timed rounds fell too.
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

}  // namespace

bool JobSource::fails_at(const std::function<void()>& action) {
  if (!active()) return false;
  const bool failed = !guarded(*job_, [&] {
    action();
    session_->worker().suspend();
  });
  if (failed) session_.reset();
  return failed;
}

void JobSource::note_times(const protocol::RoundTimes& times) {
  wall_time_ += times.wall_time;
  foreign_time_ += times.foreign_time;
}

void JobSource::add_round(RoundRecord round) {
  notes_.write(*job_, round, processes_.back());
  processes_.back().rounds.push_back(std::move(round));
}

void JobSource::record_processes() const {
  Result& result = job_->result;
  result.processes = processes_;
  result.costs = Costs{.load_ns = *median_over(processes_, &ProcessRecord::load_ns),
                       .compile_ns = *median_over(processes_, &ProcessRecord::compile_ns),
                       .first_run_ns = median_over(processes_, &ProcessRecord::first_run_ns),
                       .memory = memory_over(processes_)};
  if (runs_.count() > 0) result.latency = latency_of(runs_, median());
  if (2 * unsettled_ > std::ssize(processes_)) warn_if_unsettled(result);
}

// Until a process has told, it is the file, the parsed weights and each packed copy.
std::int64_t JobSource::memory_for(std::int64_t copies) const {
  constexpr std::int64_t kRuntimeBytes = 100 << 20;
  if (processes_.empty() || !processes_.back().memory)
    return kRuntimeBytes + (2 + copies) * job_->model->record.size_bytes.value_or(0);
  const MemoryUse& used = *processes_.back().memory;
  return used.process_bytes - used.added_bytes + used.peak_bytes;
}

}  // namespace nndyno

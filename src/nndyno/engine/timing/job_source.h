#pragma once

#include "nndyno/engine/plan.h"
#include "nndyno/engine/timing/scheduler.h"
#include "nndyno/result/in_force.h"

namespace nndyno {

// A job that is timed in workers. A failure ends it, with the cause in the job's result.
class JobSource : public RoundSource {
 public:
  virtual Job& job() const = 0;
  // Writes what was measured into the job's result.
  virtual void finish() = 0;

  bool moves_tensors() const override { return nndyno::moves_tensors(job().result.in_force); }

  virtual Estimate median() const = 0;
  virtual Duration wall_time() const = 0;
  virtual Duration foreign_time() const = 0;
};

// Until a process has told, it is the file, the parsed weights and each
// packed copy.
inline std::int64_t memory_needed_by(const Job& job, const std::vector<ProcessRecord>& processes,
                                     std::int64_t copies = 1) {
  constexpr std::int64_t kRuntimeBytes = 100 << 20;
  if (processes.empty() || !processes.back().memory)
    return kRuntimeBytes + (2 + copies) * job.model->record.size_bytes.value_or(0);
  const MemoryUse& used = *processes.back().memory;
  return used.process_bytes - used.added_bytes + used.peak_bytes;
}

}  // namespace nndyno

// Readings of this process and its machine, from /proc and /sys.
#pragma once

#include <span>

#include "nndyno/core/records.h"
#include "nndyno/core/runtime.h"

namespace nndyno {

Machine probe_machine();

// As `uname -m` says it.
std::string architecture();
bool has_bfloat16_instructions();
bool has_nvidia_driver();

std::vector<std::int32_t> allowed_cpus();
// Among those, with the ones that share a core counted once.
int physical_cores();
std::int32_t current_cpu();

// Confines the calling thread, and the threads that it starts later.
void pin_thread(std::span<const std::int32_t> cpus);

Duration process_cpu_time();
Duration thread_cpu_time();

// How long all the machine's cores have been busy since it booted, in ticks of about 10 ms.
Duration machine_busy_time();

struct Resources {
  std::int64_t resident_bytes = 0;
  std::int64_t heap_bytes = 0;
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
  std::optional<double> temperature_c;
};

Resources read_resources();

// Counts the memory that grows between begin() and end(), so that the worker's own buffers stay out of the figure.
class MemoryMeter {
 public:
  void begin();
  void end();
  MemoryUse use() const { return use_; }

 private:
  std::int64_t before_ = 0;
  MemoryUse use_;
};

}  // namespace nndyno

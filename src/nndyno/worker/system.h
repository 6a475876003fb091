// Readings of this process and its machine, from /proc and /sys.
#pragma once

#include <span>

#include "nndyno/core/duration.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

Machine probe_machine();

// Confines the calling thread, and the threads that it starts later.
void pin_thread(std::span<const std::int32_t> cpus);

Duration process_cpu_time();
Duration thread_cpu_time();

// How long all the machine's cores have been busy since it booted, in ticks of about 10 ms.
Duration machine_busy_time();

// The number after `key` in /proc/self/status.
std::int64_t process_status(std::string_view key);

// Fills in the memory, the descriptors, the threads and the temperature.
void read_resources(protocol::Pulse& pulse);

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

}  // namespace nndyno::worker

#pragma once

#include <atomic>

#include "nndyno/os/crash.h"
#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

// How many runs this process has begun.
inline std::atomic<std::int64_t> runs_begun = 0;

// A plain store: an atomic increment would hold up the clock read that follows it.
inline void count_run() { runs_begun.store(runs_begun.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

// What a thread of a stress test is doing.
struct Activity {
  std::int64_t thread = 0;
  std::atomic<std::int64_t> iteration = 0;
  std::atomic<const char*> phase = "";

  protocol::Position position() const { return {iteration, thread, phase.load()}; }
};

// While it lives, the calling thread's crash report tells of `activity`.
class ActivityScope {
 public:
  explicit ActivityScope(const Activity& activity);
  ActivityScope(const ActivityScope&) = delete;
  ~ActivityScope();

 private:
  SpareStack spare_stack_;
};

// From now on a fatal signal, or a runtime's call of exit(), first tells the host how far the worker came.
void send_crash_reports_to(int fd);

}  // namespace nndyno::worker

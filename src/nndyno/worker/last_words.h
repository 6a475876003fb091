#pragma once

#include <pthread.h>

#include <array>
#include <atomic>

#include "nndyno/protocol/messages.h"

namespace nndyno::worker {

// How many runs this process has begun.
inline std::atomic<std::int64_t> runs_begun = 0;

// A plain store: an atomic increment would hold up the clock read that follows it.
inline void count_run() { runs_begun.store(runs_begun.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

// The thread whose last words the host gets when it gives up on us.
inline std::atomic<pthread_t> hung_thread{};

// What a thread of a stress test is doing.
struct Activity {
  std::int64_t thread = 0;
  std::atomic<std::int64_t> iteration = 0;
  std::atomic<const char*> phase = "";

  protocol::Position position() const { return {iteration, thread, phase.load()}; }
};

// While it lives, the calling thread's last words tell of `activity`.
class Witness {
 public:
  explicit Witness(const Activity& activity);
  Witness(const Witness&) = delete;
  ~Witness();

 private:
  std::array<char, 1 << 16> spare_stack_;  // a stack overflow leaves no room on the thread's own
};

// From now on a fatal signal, or a runtime's call of exit(), first tells the host how far the worker came.
void leave_last_words_on(int fd);

}  // namespace nndyno::worker

#include "nndyno/worker/timing/arrivals.h"

#include <algorithm>
#include <thread>

#include "nndyno/os/machine.h"

namespace nndyno::worker {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// A sleep ends late, which would count as latency, so the last of the wait is awake. Returns the CPU time of that.
Duration wait_until_due(Clock::time_point due, Duration gap) {
  constexpr Duration kAwake = 200us;
  if (Clock::now() >= due) return {};
  const Duration before = thread_cpu_time();
  std::this_thread::sleep_until(due - kAwake);
  for (;;) {
    const Duration spent = thread_cpu_time() - before;
    const Duration left = due - Clock::now();
    if (left <= 0ns) return spent;
    if (left > gap) std::this_thread::yield();  // only the next in line holds on to its core
  }
}

}  // namespace

Duration FixedRate::due_after(std::int64_t requests) const {
  return std::chrono::duration_cast<Duration>(Seconds(static_cast<double>(requests) / rate_));
}

std::int64_t FixedRate::planned() const {
  const auto due = static_cast<std::int64_t>(Seconds(round_.duration).count() * rate_ + 1e-6);
  return std::clamp<std::int64_t>(due, 1, std::max<std::int64_t>(round_.most_runs, 1));
}

// A request that is due gets some grace, or a stall near the end would leave the slowest ones out.
Duration FixedRate::length() const { return std::max(round_.duration, due_after(1)) / 4 * 5; }

std::optional<Clock::time_point> FixedRate::await(std::int64_t number, Clock::time_point start,
                                                  Duration& chores) const {
  const auto due = start + due_after(number + 1);
  chores += wait_until_due(due, due_after(1));
  return due;
}

}  // namespace nndyno::worker

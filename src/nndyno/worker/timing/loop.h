#pragma once

#include <span>

#include "nndyno/core/runtime.h"

namespace nndyno::worker {

// The timing loop. Only run() lies between the two clock reads; before() and after() are off the clock.
// Makes at least one run, and ends when `samples` is full or `duration` has passed. Returns how many it made.
template <class Clock, class Before, class Run, class After>
std::size_t time_runs(std::span<Duration> samples, Duration duration, Before before, Run run, After after) {
  const auto deadline = Clock::now() + duration;
  for (std::size_t count = 1;; ++count) {
    before();
    const auto start = Clock::now();
    run();
    const auto end = Clock::now();
    samples[count - 1] = end - start;
    after();
    if (count == samples.size() || end >= deadline) return count;
  }
}

template <class Action>
Duration time_of(Action action) {
  const auto start = Clock::now();
  action();
  return Clock::now() - start;
}

}  // namespace nndyno::worker

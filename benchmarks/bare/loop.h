// The least that can time a runtime's call, for overhead.py. Each program takes a library, a model and a count, runs a
// sum of two float32 1x4 tensors on one thread, and prints the median in nanoseconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline void require(bool succeeded) {
  if (!succeeded) std::abort();
}

// `run` returns whether it succeeded. `prepare` precedes it, outside the clock.
template <class Run, class Prepare = void (*)()>
void print_median(const char* count, Run run, Prepare prepare = [] {}) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::chrono::nanoseconds> times(std::strtoul(count, nullptr, 10));
  for (auto& time : times) {
    prepare();
    const auto start = Clock::now();
    const bool succeeded = run();
    time = Clock::now() - start;
    require(succeeded);
  }
  std::ranges::sort(times);
  std::printf("%lld\n", static_cast<long long>(times.at(times.size() / 2).count()));
}

// How runs are timed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nndyno/core/runtime.h"

namespace nndyno {

// docs/bench.md gives the method, and the default of each absent member.
struct TimingOptions {
  // Timing goes on until the interval is this narrow (half its width, as a share), or the time is spent.
  // Without it, timing also ends once each interval is small beside its difference.
  std::optional<double> precision;
  std::optional<Duration> max_time;

  // Either of these fixes the work of each target instead. With both, the first to be reached ends it.
  std::optional<std::int64_t> iterations;
  std::optional<Duration> duration;
  std::optional<std::int64_t> processes;  // over which fixed work is spread

  // Either fixes each process's warm-up, which otherwise lasts until the timings settle.
  std::optional<std::int64_t> warmup_runs;
  std::optional<Duration> warmup_time;

  Duration pause{};      // before each timed run
  double margin = 0.01;  // a smaller change is never called faster or slower

  // Also measure energy, as docs/energy.md says. Naming a source implies it.
  bool energy = false;
  std::optional<std::string> energy_source;

  // For bench: each target runs alone and without pause for this long, as docs/sustained.md says.
  std::optional<Duration> sustain;

  bool with_energy() const { return energy || energy_source; }
  bool fixed_work() const { return iterations || duration; }
};

// With either, requests are served by threads, and the result has a throughput. docs/throughput.md gives the method.
struct Traffic {
  std::optional<std::int64_t> concurrency;  // requests in flight; at a rate, the most
  std::optional<double> rate;               // requests fall due this often a second, and latency counts from then

  bool any() const { return concurrency || rate; }
};

}  // namespace nndyno

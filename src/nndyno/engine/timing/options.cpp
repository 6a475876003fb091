#include "nndyno/engine/timing/options.h"

#include <fmt/format.h>

#include "nndyno/core/error.h"
#include "nndyno/core/wording.h"

namespace nndyno {

void check_timing(const TimingOptions& options) {
  constexpr Duration kLeastSustained = std::chrono::milliseconds(100);
  require(options.iterations.value_or(1) >= 1, "--iterations must be at least 1");
  require(options.processes.value_or(1) >= 1, "--processes must be at least 1");
  require(options.warmup_runs.value_or(0) >= 0, "--warmup cannot be negative");
  require(options.duration != Duration::zero(), "--duration must be more than 0");
  require(options.max_time != Duration::zero(), "--max-time must be more than 0");
  require(options.precision.value_or(1) > 0, "--precision must be more than 0");
  require(options.margin >= 0, "--margin cannot be negative");
  require(!options.fixed_work() || !options.precision,
          "--iterations and --duration fix the work, so --precision cannot apply");
  require(options.sustain.value_or(kLeastSustained) >= kLeastSustained, "--sustain must be at least 100ms");
  require(!options.sustain || (!options.fixed_work() && !options.precision && !options.max_time),
          "--sustain fixes the work, so --iterations, --duration, --precision and --max-time cannot apply");
  require(!options.sustain || (options.pause == Duration::zero() && !options.with_energy()),
          "--sustain makes one run without pause, so --pause and --energy cannot apply");
  require(options.fixed_work() || options.sustain || !options.processes,
          "--processes applies to fixed work: add --iterations or --duration");
}

void check_traffic(const Traffic& traffic, const TimingOptions& options) {
  if (traffic.concurrency.value_or(1) < 1 || traffic.concurrency > 1024)
    throw bad_input("the concurrency must be from 1 to 1024");
  if (!(traffic.rate.value_or(1) >= 0.001) || traffic.rate > 1e7)
    throw bad_input("the rate must be from 0.001 to 10000000 requests a second");
  if (traffic.any() && options.pause > Duration::zero())
    throw bad_input("--pause cannot apply with a concurrency or a rate; space the requests with --rate");
}

void record_timing(Settings& settings, const TimingOptions& options) {
  const auto note = [&](const char* key, const auto& value) {
    if (value) settings[key] = fmt::format("{}", *value);
  };
  const auto note_time = [&](const char* key, std::optional<Duration> value) {
    if (value) settings[key] = std::to_string(value->count());
  };
  note("precision", options.precision);
  note("iterations", options.iterations);
  note("processes", options.processes);
  note("warmup_runs", options.warmup_runs);
  if (options.with_energy()) settings["energy"] = options.energy_source.value_or("true");
  note_time("max_time_ns", options.max_time);
  note_time("duration_ns", options.duration);
  note_time("warmup_ns", options.warmup_time);
  note_time("sustain_ns", options.sustain);
  note_time("pause_ns", options.pause);
}

}  // namespace nndyno

#pragma once

#include "nndyno/core/duration.h"
#include "nndyno/core/fault.h"

namespace nndyno {

NNDYNO_ENUM(Scenario, infer, compile, kill, degrade, leak, random)

// The workers at one moment, added up.
struct Reading {
  Duration at_ns{};
  std::int64_t iterations = 0;
  double per_second = 0;             // since the reading before
  std::optional<double> latency_ns;  // the mean, likewise
  std::int64_t resident_bytes = 0;
  std::int64_t heap_bytes = 0;
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
  std::optional<double> temperature_c;
  std::optional<std::int64_t> device_bytes;
  NNDYNO_FIELDS(at_ns, iterations, per_second, latency_ns, resident_bytes, heap_bytes, descriptors, threads,
                temperature_c, device_bytes)
};

struct Leak {
  std::string of;  // the member of Reading that grows
  double per_iteration = 0;
  NNDYNO_FIELDS(of, per_iteration)
};

// The first of `count` failures that are alike.
struct StressFinding {
  std::string status;
  std::string reason;
  std::optional<Fault> fault;
  std::int64_t count = 1;
  std::string repeat;
  std::optional<std::string> saved;
  std::optional<Duration> at_ns;  // on the timeline
  NNDYNO_FIELDS(status, reason, fault, count, repeat, saved, at_ns)
};

struct StressRecord {
  Scenario scenario = Scenario::infer;
  std::int64_t threads = 1;
  std::int64_t processes = 1;
  bool shared = false;
  Duration duration_ns{};
  std::int64_t iterations = 0;
  std::int64_t checked = 0;
  std::int64_t declined = 0;
  std::int64_t kills = 0;
  std::optional<double> per_second;
  std::optional<double> latency_ns;
  std::optional<double> slowdown;
  std::optional<Leak> leak;
  std::vector<StressFinding> findings;
  std::vector<Reading> timeline;
  NNDYNO_FIELDS(scenario, threads, processes, shared, duration_ns, iterations, checked, declined, kills, per_second,
                latency_ns, slowdown, leak, findings, timeline)
};

}  // namespace nndyno

// The parts of a result that suite, support and the compile cache fill in.
#pragma once

#include <vector>

#include "nndyno/core/duration.h"
#include "nndyno/core/fields.h"

namespace nndyno {

struct TestRecord {
  std::int64_t index = 0;  // the test's place in the whole suite, whatever the shard
  std::string file;
  std::string target;  // as it was asked for
  std::optional<double> baseline_ns;
  std::int64_t inputs = 0;        // sequences or images
  std::int64_t checked_runs = 0;  // of those that were timed
  std::vector<std::string> problems;
  std::optional<std::string> data_sha256;  // of its entry in the suite, and of each file that it reads but the model
  NNDYNO_FIELDS(index, file, target, baseline_ns, inputs, checked_runs, problems, data_sha256)
};

// A target's speed-up over the baselines.
struct Speedup {
  std::string target;
  std::string device;
  double geometric_mean = 0;
  std::optional<double> low;
  std::optional<double> high;
  std::vector<std::string> tests;
  NNDYNO_FIELDS(target, device, geometric_mean, low, high, tests)
};

// Each time is one compilation, in a fresh process.
struct CacheRecord {
  std::optional<std::string> unavailable;  // why there is no cache
  std::int64_t size_bytes = 0;
  std::vector<Duration> without_ns;
  std::vector<Duration> saving_ns;
  std::vector<Duration> cached_ns;
  std::optional<bool> same_outputs;
  NNDYNO_FIELDS(unavailable, size_bytes, without_ns, saving_ns, cached_ns, same_outputs)
};

NNDYNO_ENUM(Support, full, partial, unsupported, driver_failed, crashed)

}  // namespace nndyno

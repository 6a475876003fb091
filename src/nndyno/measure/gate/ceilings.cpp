#include "nndyno/measure/gate/ceilings.h"

#include <fmt/format.h>

namespace nndyno {
namespace {

void hold_latency(Result& result, Duration most) {
  // Samples differ in cost, so their mean stands for them, as it does in the tables.
  const bool several = result.processes->front().sample_mean_ns.has_value();
  const double time = several ? result.latency->mean_ns : result.latency->median_ns;
  if (time <= static_cast<double>(most.count())) return;
  const char* what = result.generation ? "median time for each token"
                     : several         ? "mean latency over the samples"
                                       : "median latency";
  result.fail_check(
      fmt::format("its {} is {}, and --max-latency is {}", what, duration_text(time), duration_text(most)));
}

void hold_memory(Result& result, std::int64_t most) {
  if (!result.costs->memory)
    return result.fail_check("--max-memory cannot be held, since there is no reading of memory");
  const double peak =
      result.generation ? result.generation->peak_memory_bytes : static_cast<double>(result.costs->memory->peak_bytes);
  if (peak <= static_cast<double>(most)) return;
  result.fail_check(fmt::format("its peak memory is {:.1f} MB, and --max-memory is {:g} MB", peak / 1e6,
                                static_cast<double>(most) / 1e6));
}

}  // namespace

void hold_to_ceilings(Result& result, const GateOptions& options) {
  if (!result.latency || (result.status != Status::ok && result.status != Status::failed)) return;
  if (options.max_latency) hold_latency(result, *options.max_latency);
  if (options.max_memory_bytes) hold_memory(result, *options.max_memory_bytes);
}

}  // namespace nndyno

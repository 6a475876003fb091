#include "nndyno/engine/timing/busy.h"

#include <fmt/format.h>

#include "nndyno/result/doubts.h"

namespace nndyno {

void warn_if_busy(std::vector<Warning>& warnings, const ForeignLoad& load, const Machine& machine,
                  std::string_view effect) {
  const double cores = load.cores();
  if (cores < std::max(0.5, static_cast<double>(machine.cpu_count) / 4)) return;
  warnings.push_back(
      {Doubt::busy_machine,
       fmt::format("other programs kept {:.1f} of {} cores busy during timing; {}", cores, machine.cpu_count, effect),
       {{"cores", cores}}});
}

void warn_if_crowded(Result& result, const ForeignLoad& load, const Machine& machine) {
  const std::int64_t threads = result.runtime && result.latency ? result.runtime->threads : 1;
  const auto spare = static_cast<double>(std::max<std::int64_t>(machine.cpu_count - threads, 0));
  if (threads < 2 || load.cores() < spare + 0.5) return;
  result.warnings.push_back(
      {Doubt::crowded_cores,
       fmt::format("other programs left too few cores for {} threads; measure again when the machine is quiet",
                   threads),
       {{"count", threads}}});
}

}  // namespace nndyno

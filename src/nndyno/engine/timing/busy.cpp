#include "nndyno/engine/timing/busy.h"

#include <fmt/format.h>

#include "nndyno/result/doubts.h"

namespace nndyno {

void warn_if_busy(std::vector<Warning>& warnings, const ForeignLoad& load, const Machine& machine,
                  std::string_view effect) {
  if (load.wall_time < ForeignLoad::kShortest) return;
  const double cores = load.foreign_time / std::chrono::duration<double>(load.wall_time);
  if (cores < std::max(0.5, static_cast<double>(machine.cpu_count) / 4)) return;
  warnings.push_back(
      {Doubt::busy_machine,
       fmt::format("other programs kept {:.1f} of {} cores busy during timing; {}", cores, machine.cpu_count, effect),
       {{"cores", cores}}});
}

}  // namespace nndyno

#include "nndyno/engine/timing/denormals.h"

#include <fmt/format.h>

#include "nndyno/result/doubts.h"

namespace nndyno {

void warn_of_denormals(Worker& worker, Duration latency, Result& result) {
  constexpr double kNotable = 1.5;
  const auto times = worker.call(protocol::TimeDenormals{latency < std::chrono::milliseconds(100) ? 3 : 1});
  if (!times) return;
  const double slowdown = std::chrono::duration<double>(times->plain) / std::max(times->flushed, Duration(1));
  if (slowdown < kNotable) return;
  result.warnings.push_back(
      {Doubt::denormals,
       fmt::format("denormal numbers (nearer to 0 than 1.2e-38) make it {:.1f} times as slow on this CPU; set such "
                   "weights and inputs to 0, or let the runtime flush them, as ONNX Runtime does with the option "
                   "session.set_denormal_as_zero=1",
                   slowdown),
       {{"slowdown", slowdown}}});
}

}  // namespace nndyno

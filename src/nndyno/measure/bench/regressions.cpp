#include "nndyno/measure/bench/regressions.h"

#include <algorithm>

#include "nndyno/engine/profile/causes.h"
#include "nndyno/engine/profile/profiler.h"
#include "nndyno/result/figures.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

// A profile is of one request at a time, at one shape, and of one file.
bool fails_on_run_time(const Result& result) {
  if (!result.change || !result.comparison || result.comparison->cannot_tell || result.throughput || result.cycle ||
      result.sustained || result.model.parts)
    return false;
  return std::ranges::any_of(result.change->figures, [](const FigureChange& figure) {
    return figure.of == Quantity::latency && figure.fails();
  });
}

Explanation explanation_of(const Document& document, std::size_t place, const std::vector<Job>& jobs,
                           const std::vector<const Draw*>& draws, Device& device) {
  const std::array<std::size_t, 2> places{static_cast<std::size_t>(document.results[place].comparison->baseline),
                                          place};
  const Result& baseline = document.results[places[0]];
  if (!profiling::fit_together(baseline, document.results[place], document.devices.back().before))
    return {.cannot_tell = profiling::kTooLargeTogether};

  std::array<Job, 2> copies;
  std::vector<profiling::Side> sides;
  for (const std::size_t at : places) {
    const auto steps = [&, at](const std::vector<TensorInfo>& declared) {
      std::vector<protocol::Step> first;
      for (const Piece& piece : draws.at(at)->runs) {
        if (!piece.step.continues) first.push_back({in_order_of(declared, piece.step.inputs)});
      }
      return first;
    };
    Job& copy =
        copies.at(sides.size()) = {jobs[at].model, jobs[at].target, {.in_force = document.results[at].in_force}};
    sides.push_back({&copy, steps});
  }
  device.observer().progress("looking for what slowed " + document.results[place].name, 1);
  ForeignLoad load;
  const auto both = profiling::profile_in_turns(sides, {.time = std::chrono::milliseconds(500)}, device, load);
  if (both.empty()) return {.cannot_tell = copies[copies[0].runnable() ? 1 : 0].result.reason};
  return profiling::explain(baseline, both[0], document.results[place], both[1]);
}

}  // namespace

void explain_regressions(Document& document, const std::vector<Job>& jobs, const std::vector<const Draw*>& draws,
                         Device& device) {
  constexpr int kMostExplained = 3;  // as many as the answer names
  int explained = 0;
  for (std::size_t i = 0; i < document.results.size() && explained < kMostExplained && !document.partial; ++i) {
    if (!fails_on_run_time(document.results[i])) continue;
    ++explained;
    try {
      document.results[i].explanation = explanation_of(document, i, jobs, draws, device);
    } catch (const std::exception& error) {
      document.results[i].explanation = {.cannot_tell = error.what()};
    }
  }
}

}  // namespace nndyno

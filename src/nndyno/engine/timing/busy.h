#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// What other programs did while a model was timed.
struct ForeignLoad {
  static constexpr Duration kShortest = std::chrono::milliseconds(200);  // the kernel counts in ticks of 10 ms

  Duration foreign_time{};
  Duration wall_time{};

  // How many they kept busy; 0 if the time was too short to tell.
  double cores() const { return wall_time < kShortest ? 0 : foreign_time / std::chrono::duration<double>(wall_time); }

  void add(Duration foreign, Duration wall) {
    foreign_time += foreign;
    wall_time += wall;
  }
};

// Warns if that was enough to spoil times. `effect` ends the message.
void warn_if_busy(std::vector<Warning>& warnings, const ForeignLoad& load, const Machine& machine,
                  std::string_view effect);

// Threads that lack a core wait for one another, so such a result suffers far more than one with fewer threads.
void warn_if_crowded(Result& result, const ForeignLoad& load, const Machine& machine);

}  // namespace nndyno

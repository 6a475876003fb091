#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// What other programs did while a model was timed.
struct ForeignLoad {
  static constexpr Duration kShortest = std::chrono::milliseconds(200);  // the kernel counts in ticks of 10 ms

  Duration foreign_time{};
  Duration wall_time{};

  void add(Duration foreign, Duration wall) {
    foreign_time += foreign;
    wall_time += wall;
  }
};

// Warns if that was enough to spoil times. `effect` ends the message.
void warn_if_busy(std::vector<Warning>& warnings, const ForeignLoad& load, const Machine& machine,
                  std::string_view effect);

}  // namespace nndyno

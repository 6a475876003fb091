// What one long run says of a speed that may fall as the device heats. docs/sustained.md gives the method.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "nndyno/stats/interval.h"

namespace nndyno {

// The runs of a stretch of time.
struct Stretch {
  std::int64_t runs = 0;
  double mean = 0;
};

struct Course {
  double start = 0;
  Estimate end;                     // the mean of the last stretches
  bool settled = false;             // they show no trend
  std::optional<std::size_t> fell;  // the stretch in which it first was clearly slower than at the start
};

// The stretches from `first_of_end` on are the end, and there must be one. The end's interval allows for another
// process at another moment, which one run cannot show.
Course course_of(std::span<const Stretch> stretches, std::size_t first_of_end);

// Of two figures that were measured apart.
Estimate unpaired_ratio(const Estimate& above, const Estimate& below);

}  // namespace nndyno

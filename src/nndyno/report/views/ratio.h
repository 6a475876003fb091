// The one way in which a ratio is worded: as a factor, with an interval on that same factor.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// One result's time, or other cost, over another's.
struct Ratio {
  double value = 1;
  std::optional<double> low;  // its 95% interval
  std::optional<double> high;

  static Ratio of(const Comparison& comparison) { return {comparison.ratio, comparison.low, comparison.high}; }
  static Ratio of(double value, const std::optional<Bounds>& interval);
  Ratio inverse() const;
};

inline bool shows_difference(const Comparison& comparison) {
  return comparison.verdict == Verdict::faster || comparison.verdict == Verdict::slower;
}

// "3.10 times as fast as b (95% interval 2.95 to 3.26)", or as slow.
std::string speed_text(const Ratio& time, const std::string& other);

// "0.400 times the memory of b (95% interval 0.390 to 0.410)", where `what` is "the memory of b".
std::string times_text(const Ratio& ratio, const std::string& what);

// "3.10x as fast" and "2.95 to 3.26"
std::vector<std::string> speed_cells(const Ratio& time);

// "0.400x" and "0.390 to 0.410"
std::vector<std::string> times_cells(const Ratio& ratio);

}  // namespace nndyno

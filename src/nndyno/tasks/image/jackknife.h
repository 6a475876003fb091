// For figures that are no mean over images, such as AP and mIoU: their uncertainty comes from leaving some out.
#pragma once

#include "nndyno/result/quality.h"

namespace nndyno {

// Image i is in group i modulo this.
std::size_t jackknife_groups(std::size_t images);

// A share, and what it is without each group in turn.
struct Jackknifed {
  double value = 0;
  std::vector<double> without;

  // Adds its 95% interval, if there are groups enough.
  void record(const std::string& key, EvalRecord& evaluation) const;
  AccuracyComparison against(const Jackknifed& baseline, double level) const;
};

}  // namespace nndyno

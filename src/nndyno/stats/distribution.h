#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "nndyno/core/records.h"

namespace nndyno {

// Any number of timings in bounded memory. Quantiles are exact up to 20,000 distinct values, and within 0.03% beyond.
class Distribution {
 public:
  void add(std::span<const Duration> samples);

  std::int64_t count() const { return count_; }
  double mean() const { return mean_; }
  double min() const { return static_cast<double>(min_); }
  double max() const { return static_cast<double>(max_); }
  std::optional<double> deviation() const;  // of a sample: over count - 1

  // Interpolates linearly between ranks, as NumPy does by default.
  double quantile(double share) const;

  // Absent unless at least ten samples lie beyond it.
  std::optional<double> tail_quantile(double share) const;

  // With values rounded to within 0.2%.
  Histogram histogram() const;

 private:
  double at_rank(std::int64_t rank) const;

  std::map<std::int64_t, std::int64_t> counts_;
  bool coarse_ = false;
  std::int64_t count_ = 0;
  std::int64_t min_ = 0;
  std::int64_t max_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // about the mean
};

double median(std::vector<double> values);
double median_ns(std::span<const Duration> samples);

}  // namespace nndyno

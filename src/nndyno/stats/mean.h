#pragma once

#include <array>
#include <cstdint>

#include "nndyno/stats/interval.h"

namespace nndyno {

// The mean of independent values that come one at a time.
class RunningMean {
 public:
  void add(double value);

  std::int64_t count() const { return count_; }
  // With Student's interval, from three values up.
  Estimate estimate() const;
  // What it is without each of up to 20 groups of the values in turn.
  std::vector<double> without_each_group() const;

 private:
  static constexpr std::size_t kGroups = 20;

  std::int64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // about the mean
  std::array<double, kGroups> sums_{};
};

// The mean of values that come in independent groups, of any sizes.
class GroupedMean {
 public:
  void add(double sum, double count);

  // With Student's interval for a ratio of sums, from three groups up.
  Estimate estimate() const;

 private:
  double groups_ = 0;
  double sum_ = 0;
  double count_ = 0;
  double sum_squares_ = 0;
  double count_squares_ = 0;
  double products_ = 0;
};

}  // namespace nndyno

#include "nndyno/stats/mean.h"

#include <algorithm>
#include <cmath>

namespace nndyno {

void RunningMean::add(double value) {
  sums_[count_++ % kGroups] += value;
  const double step = value - mean_;
  mean_ += step / static_cast<double>(count_);
  squares_ += step * (value - mean_);
}

Estimate RunningMean::estimate() const {
  if (count_ < 3) return {mean_, std::nullopt};
  const auto count = static_cast<double>(count_);
  const double half = t_factor(count - 1) * std::sqrt(squares_ / (count - 1) / count);
  return {mean_, Bounds{mean_ - half, mean_ + half}};
}

std::vector<double> RunningMean::without_each_group() const {
  std::vector<double> means;
  const auto count = static_cast<std::size_t>(count_);
  for (std::size_t group = 0; count > 1 && group < std::min(count, kGroups); ++group) {
    const std::size_t others = count - (count - group + kGroups - 1) / kGroups;
    means.push_back((mean_ * static_cast<double>(count) - sums_[group]) / static_cast<double>(others));
  }
  return means;
}

void GroupedMean::add(double sum, double count) {
  ++groups_;
  sum_ += sum;
  count_ += count;
  sum_squares_ += sum * sum;
  count_squares_ += count * count;
  products_ += sum * count;
}

Estimate GroupedMean::estimate() const {
  const double mean = sum_ / count_;
  if (groups_ < 3 || !std::isfinite(mean)) return {mean, std::nullopt};
  const double residuals = std::max(sum_squares_ - 2 * mean * products_ + mean * mean * count_squares_, 0.0);
  const double reach = t_factor(groups_ - 1) * std::sqrt(residuals * groups_ / (groups_ - 1)) / count_;
  return {mean, Bounds{mean - reach, mean + reach}};
}

}  // namespace nndyno

#include "nndyno/stats/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/nanoseconds.h"

namespace nndyno {
namespace {

using Counts = std::map<std::int64_t, std::int64_t>;

constexpr std::size_t kMostExactValues = 20000;
constexpr int kCoarseBits = 12;
constexpr int kHistogramBits = 9;
constexpr double kLeastTail = 10;

std::int64_t rounded(std::int64_t value, int significant_bits) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value))) - significant_bits;
  return dropped <= 0 ? value : ((value >> (dropped - 1)) + 1) >> 1 << dropped;
}

Counts rounded(const Counts& counts, int significant_bits) {
  Counts merged;
  for (const auto& [value, count] : counts) merged[rounded(value, significant_bits)] += count;
  return merged;
}

}  // namespace

void Distribution::add(std::span<const Duration> samples) {
  for (const Duration sample : samples) {
    const std::int64_t value = sample.count();
    min_ = count_ == 0 ? value : std::min(min_, value);
    max_ = std::max(max_, value);
    const double step = static_cast<double>(value) - mean_;
    mean_ += step / static_cast<double>(++count_);
    squares_ += step * (static_cast<double>(value) - mean_);
    ++counts_[coarse_ ? rounded(value, kCoarseBits) : value];
  }
  if (!coarse_ && counts_.size() > kMostExactValues) {
    counts_ = rounded(counts_, kCoarseBits);
    coarse_ = true;
  }
}

std::optional<double> Distribution::deviation() const {
  return count_ < 2 ? std::nullopt : std::optional(std::sqrt(squares_ / static_cast<double>(count_ - 1)));
}

double Distribution::at_rank(std::int64_t rank) const {
  for (const auto& [value, count] : counts_) {
    if (rank < count) return static_cast<double>(std::clamp(value, min_, max_));
    rank -= count;
  }
  return max();
}

double Distribution::quantile(double share) const {
  const double position = share * static_cast<double>(count_ - 1);
  const auto below = static_cast<std::int64_t>(position);
  return std::lerp(at_rank(below), at_rank(below + 1), position - static_cast<double>(below));
}

std::optional<double> Distribution::tail_quantile(double share) const {
  const double beyond = static_cast<double>(count_) * (1 - share);
  return beyond + 1e-9 >= kLeastTail ? std::optional(quantile(share)) : std::nullopt;
}

Histogram Distribution::histogram() const {
  Histogram histogram;
  for (const auto& [value, count] : rounded(counts_, kHistogramBits)) {
    histogram.values_ns.push_back(value);
    histogram.counts.push_back(count);
  }
  return histogram;
}

double median(std::vector<double> values) {
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*upper + *std::max_element(values.begin(), upper)) / 2;
}

double median_ns(std::span<const Duration> samples) { return median(mapped(samples, in_nanoseconds)); }

}  // namespace nndyno

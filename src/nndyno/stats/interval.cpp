#include "nndyno/stats/interval.h"

#include <boost/math/distributions/students_t.hpp>

#include <cmath>

namespace nndyno {

double t_factor(double degrees_of_freedom, double confidence) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), (1 + confidence) / 2);
}

Estimate geometric_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) mean += std::log(value) / count;
  if (values.size() < 3) return {std::exp(mean), std::nullopt};
  double squares = 0;
  for (const double value : values) squares += std::pow(std::log(value) - mean, 2);
  const double half_width = t_factor(count - 1) * std::sqrt(squares / (count - 1) / count);
  return {std::exp(mean), Interval{std::exp(mean - half_width), std::exp(mean + half_width)}};
}

std::optional<double> relative_half_width(const Estimate& estimate) {
  if (!estimate.interval) return std::nullopt;
  return (estimate.interval->high - estimate.interval->low) / 2 / estimate.value;
}

}  // namespace nndyno

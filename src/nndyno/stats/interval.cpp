#include "nndyno/stats/interval.h"

#include <boost/math/distributions/students_t.hpp>

#include <cmath>

namespace nndyno {
namespace {

double mean_log(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return sum / static_cast<double>(values.size());
}

double variance_of_mean_log(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = mean_log(values);
  double squares = 0;
  for (const double value : values) squares += std::pow(std::log(value) - mean, 2);
  return squares / (count - 1) / count;
}

Estimate around(double mean, double half_width) {
  return {std::exp(mean), Interval{std::exp(mean - half_width), std::exp(mean + half_width)}};
}

}  // namespace

double t_factor(double degrees_of_freedom, double confidence) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), (1 + confidence) / 2);
}

Estimate geometric_mean(std::span<const double> values) {
  const double mean = mean_log(values);
  if (values.size() < 3) return {std::exp(mean), std::nullopt};
  return around(mean, t_factor(static_cast<double>(values.size()) - 1) * std::sqrt(variance_of_mean_log(values)));
}

Estimate geometric_mean_of_repeated(std::span<const Repeated> figures) {
  const auto count = static_cast<double>(figures.size());
  double mean = 0;
  for (const Repeated& figure : figures) mean += std::log(figure.value) / count;
  double variance = 0;
  double welch = 0;
  for (const Repeated& figure : figures) {
    if (figure.measurements.size() < 3) return {std::exp(mean), std::nullopt};
    const double share = variance_of_mean_log(figure.measurements) / (count * count);
    variance += share;
    welch += share * share / (static_cast<double>(figure.measurements.size()) - 1);
  }
  return around(mean, variance > 0 ? t_factor(variance * variance / welch) * std::sqrt(variance) : 0);
}

std::optional<double> relative_half_width(const Estimate& estimate) {
  if (!estimate.interval) return std::nullopt;
  return (estimate.interval->high - estimate.interval->low) / 2 / estimate.value;
}

}  // namespace nndyno

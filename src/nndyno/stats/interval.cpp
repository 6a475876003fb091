#include "nndyno/stats/interval.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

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
  return {std::exp(mean), Bounds{std::exp(mean - half_width), std::exp(mean + half_width)}};
}

}  // namespace

double t_factor(double degrees_of_freedom, double confidence) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), (1 + confidence) / 2);
}

double normal_factor(double confidence) { return boost::math::quantile(boost::math::normal(), (1 + confidence) / 2); }

Estimate geometric_mean(std::span<const double> values) {
  const double mean = mean_log(values);
  if (values.size() < 3) return {std::exp(mean), std::nullopt};
  return around(mean, t_factor(static_cast<double>(values.size()) - 1) * std::sqrt(variance_of_mean_log(values)));
}

std::optional<Bounds> interval_around(double whole, std::span<const double> values) {
  const auto [centre, interval] = geometric_mean(values);
  if (!interval) return std::nullopt;
  return Bounds{interval->low * std::min(whole / centre, 1.0), interval->high * std::max(whole / centre, 1.0)};
}

Estimate ratio_of_geometric_means(std::span<const double> above, std::span<const double> below, double confidence) {
  const double mean = mean_log(above) - mean_log(below);
  if (above.size() < 3 || below.size() < 3) return {std::exp(mean), std::nullopt};
  const double a = variance_of_mean_log(above);
  const double b = variance_of_mean_log(below);
  const double welch = a * a / static_cast<double>(above.size() - 1) + b * b / static_cast<double>(below.size() - 1);
  return around(mean, welch > 0 ? t_factor((a + b) * (a + b) / welch, confidence) * std::sqrt(a + b) : 0);
}

std::optional<Bounds> jackknife_interval(double value, std::span<const double> without, double confidence) {
  const auto groups = static_cast<double>(without.size());
  const double mean = std::accumulate(without.begin(), without.end(), 0.0) / groups;
  if (without.size() < 5 || std::isnan(mean)) return std::nullopt;
  double squares = 0;
  for (const double each : without) squares += (each - mean) * (each - mean);
  const double half_width = t_factor(groups - 1, confidence) * std::sqrt(squares * (groups - 1) / groups);
  return Bounds{value - half_width, value + half_width};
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

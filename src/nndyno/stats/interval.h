#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nndyno/core/records.h"

namespace nndyno {

struct Estimate {
  double value = 0;
  std::optional<Bounds> interval;  // 95%; absent when there is too little to tell
};

// The factor by which a standard error is widened into an interval that holds with this confidence.
double t_factor(double degrees_of_freedom, double confidence = 0.95);
double normal_factor(double confidence);

// The geometric mean of independent positive values, with Student's interval on their logarithms from three values up.
Estimate geometric_mean(std::span<const double> values);

// Their interval, stretched to cover a figure that was taken over all that they stand for.
std::optional<Bounds> interval_around(double whole, std::span<const double> values);

// With Welch's interval on the logarithms, from three values on each side up.
Estimate ratio_of_geometric_means(std::span<const double> above, std::span<const double> below, double confidence);

// The jackknife's interval around `value`, from what it is without each of five or more groups in turn.
std::optional<Bounds> jackknife_interval(double value, std::span<const double> without, double confidence);

// A figure, and the independent measurements that it came from.
struct Repeated {
  double value = 0;
  std::vector<double> measurements;
};

// The geometric mean of a fixed set of figures. The interval is that of their measurement alone (Welch's), and needs
// three measurements of each.
Estimate geometric_mean_of_repeated(std::span<const Repeated> figures);

// Half the interval's width, as a share of the value.
std::optional<double> relative_half_width(const Estimate& estimate);

}  // namespace nndyno

#pragma once

#include <string>

#include "nndyno/core/fields.h"

namespace nndyno {

NNDYNO_ENUM(EnergyVerdict, inconclusive, same, less, more)

// docs/energy.md gives the method. What could not be measured is absent.
struct Energy {
  std::string source;
  std::string covers;
  std::optional<double> idle_watts;

  // Net of idle, each with its 95% interval.
  std::optional<double> joules_per_run;
  std::optional<double> joules_low;
  std::optional<double> joules_high;
  std::optional<double> watts;
  std::optional<double> watts_low;
  std::optional<double> watts_high;

  // Over the joules of the baseline that the result's comparison names.
  std::optional<double> ratio;
  std::optional<double> ratio_low;
  std::optional<double> ratio_high;
  std::optional<EnergyVerdict> verdict;
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(source, covers, idle_watts, joules_per_run, joules_low, joules_high, watts, watts_low, watts_high,
                ratio, ratio_low, ratio_high, verdict, cannot_tell)
};

}  // namespace nndyno

// Ranks many candidates from heats, each of which measures a few of them once. The machine's speed differs from heat to
// heat, so a cost is taken to be the candidate's own times the heat's.
#pragma once

#include <cstdint>
#include <map>

#include "nndyno/stats/interval.h"

namespace nndyno {

class Race {
 public:
  using Heat = std::map<std::size_t, double>;  // positive costs, by candidate

  // Each heat but the first must have a candidate of an earlier one.
  void add(const Heat& costs);

  std::int64_t heats(std::size_t candidate) const;
  // These are for candidates that have been in a heat. A cost has meaning only beside another.
  double cost(std::size_t candidate) const;
  Estimate ratio(std::size_t candidate, std::size_t other) const;
  // The standard error of the logarithm of its ratio to one that has been in as many heats.
  double noise(std::size_t candidate) const;

 private:
  struct Entrant {
    double log_cost = 0;
    std::int64_t heats = 0;
  };

  double log_slowness(const Heat& heat) const;

  std::vector<Heat> heats_;  // in logarithms
  std::map<std::size_t, Entrant> entrants_;
  double deviation_ = 0;  // of one measurement's logarithm
};

}  // namespace nndyno

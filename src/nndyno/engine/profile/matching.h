// Pairs the operators of two profiles.
#pragma once

#include "nndyno/engine/profile/costs.h"
#include "nndyno/engine/profile/kernel.h"

namespace nndyno::profiling {

// An operator, with all that is known of it.
struct Operator {
  const OperatorCost* cost = nullptr;
  const std::vector<double>* times = nullptr;  // in each process
  const CountedLayer* layer = nullptr;         // null if it has no place in the file
  Kernel kernel;
  bool off_accelerator = false;
  bool fused_in_other = false;  // the other file has such a layer too, and no operator of its own for it
  std::string after;            // the last product that ran before it

  // Its multiply-accumulates, or else the elements that it writes.
  std::optional<std::int64_t> size() const;
  bool converts() const { return kernel.role == Role::type_conversion || kernel.role == Role::layout_conversion; }
  // What the user knows it by.
  std::string name() const;
};

std::vector<Operator> operators_of(const Profiled& own, const Result& result, const Profiled& other);

// Either may be null, but not both.
struct Match {
  const Operator* baseline = nullptr;
  const Operator* ours = nullptr;
};

// Each operator is in one match.
std::vector<Match> match_operators(const std::vector<Operator>& baseline, const std::vector<Operator>& ours);

}  // namespace nndyno::profiling

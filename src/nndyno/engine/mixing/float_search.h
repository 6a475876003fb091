// Finds layers whose return to float meets a limit at little cost. It sees only numbers.
#pragma once

#include <cmath>

#include "nndyno/formats/mixer.h"

namespace nndyno {

// The outputs' error with some layers in float, as a mean over the first samples. It is asked the same many times.
class MixErrors {
 public:
  static constexpr std::size_t kFew = 8;    // enough to drop what is hopeless
  static constexpr std::size_t kMore = 16;  // and to choose among the rest
  static constexpr std::size_t kAll = SIZE_MAX;

  virtual ~MixErrors() = default;

  // The mixes differ little from `near`.
  virtual std::vector<double> of_each(const std::vector<LayerSet>& mixes, std::size_t samples,
                                      const LayerSet& near) = 0;
  double of(const LayerSet& mix, std::size_t samples = kAll) { return of_each({mix}, samples, mix).front(); }
};

struct FloatGoal {
  double max_error = 0;
  std::vector<double> costs;  // of each layer's return to float; above 0
  double most_cost = HUGE_VAL;
  LayerSet start;  // such as the set that met a wider limit
};

// The layers that a quantiser can be told to exclude.
LayerSet named_layers(const Mixer& mixer);

// Each of those alone, with its neighbours, and in runs of several.
std::set<LayerSet> float_moves(const Mixer& mixer);

// Joins some of the moves into a set that is within the limit on all the samples, and drops the layers that it can do
// without. Absent if all the moves do not meet the limit, or if the set would cost too much. The number of trials grows
// in step with that of the moves.
std::optional<LayerSet> find_float_set(const std::set<LayerSet>& moves, const FloatGoal& goal, MixErrors& errors);

}  // namespace nndyno

// Returns layers of a quantised copy to float, a few more each time that it is asked.
#pragma once

#include "nndyno/engine/mixing/mix_trials.h"
#include "nndyno/measure/tune/quantize/fitting.h"

namespace nndyno {

class Mixes {
 public:
  // `original` is the float file on the target that is the reference for quality. Throws if they cannot be mixed.
  Mixes(const Job& original, const ModelPtr& quantized, const FittingSamples& samples, Goal goal, Device& device);

  // A set with at most this share of the last one's error. Absent if there is none within `room`, a share of what it
  // would cost to return all the other layers too.
  std::optional<FloatLayers> next(double error_share, double room);

 private:
  Clock::time_point began_ = Clock::now();
  std::unique_ptr<Mixer> mixer_;
  std::vector<MixSample> examples_;
  std::vector<double> costs_;
  MixTrials trials_;
  LayerSet last_;
  Duration spent_ = Clock::now() - began_;
};

}  // namespace nndyno

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nndyno {

// Changes the rate of a wave that comes a part at a time. The result is the same however that is cut.
class Resampler {
 public:
  // Throws for a rate that is out of range.
  Resampler(std::int64_t from, std::int64_t to);

  // Appends what these further samples settle. With none, the wave has ended, and it appends the rest.
  void add(std::span<const float> samples, std::vector<float>& resampled);

 private:
  std::int64_t up_ = 1;
  std::int64_t down_ = 1;
  double scale_ = 1;
  std::int64_t reach_ = 0;   // of the filter, to either side
  std::vector<float> held_;  // of the wave with that many zeros before it, from `dropped_` on
  std::int64_t dropped_ = 0;
  std::int64_t made_ = 0;
};

}  // namespace nndyno

#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "nndyno/stats/interval.h"

namespace nndyno {

inline constexpr int kTopK = 5;

// The classes with the highest scores, best first. Of equal scores the lower index wins. NaN is never among them.
std::vector<int> best_classes(std::span<const double> scores, std::size_t count = kTopK);

// Counts how often the truth is among the k best classes.
class TopK {
 public:
  // Any class in `truth` is right. Returns whether the best one is.
  bool add(std::span<const int> best, std::span<const int> truth);
  // The same from the right class's place among the best, which is kTopK if it is not there.
  bool add(int place);

  std::int64_t count() const { return count_; }
  std::int64_t hits(int k) const { return hits_.at(k - 1); }
  Estimate accuracy(int k) const;

 private:
  std::array<std::int64_t, kTopK> hits_{};
  std::int64_t count_ = 0;
};

}  // namespace nndyno

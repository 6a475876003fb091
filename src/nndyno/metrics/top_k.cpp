#include "nndyno/metrics/top_k.h"

#include <algorithm>
#include <cmath>

#include "nndyno/stats/proportion.h"

namespace nndyno {

std::vector<int> best_classes(std::span<const double> scores, std::size_t count) {
  std::vector<int> best;
  const auto ahead = [&](int a, int b) { return scores[a] > scores[b]; };
  for (int index = 0; count > 0 && index < std::ssize(scores); ++index) {
    if (std::isnan(scores[index]) || (best.size() == count && !ahead(index, best.back()))) continue;
    best.insert(std::ranges::upper_bound(best, index, ahead), index);
    if (best.size() > count) best.pop_back();
  }
  return best;
}

bool TopK::add(std::span<const int> best, std::span<const int> truth) {
  const auto right = std::ranges::find_first_of(best, truth);
  return add(right == best.end() ? kTopK : static_cast<int>(right - best.begin()));
}

bool TopK::add(int place) {
  ++count_;
  for (int rank = place; rank < kTopK; ++rank) ++hits_[rank];
  return place == 0;
}

Estimate TopK::accuracy(int k) const { return proportion(hits(k), count_); }

}  // namespace nndyno

#include "nndyno/tasks/image/jackknife.h"

#include <algorithm>

#include "nndyno/stats/interval.h"

namespace nndyno {

std::size_t jackknife_groups(std::size_t images) { return std::min<std::size_t>(20, images); }

void Jackknifed::record(const std::string& key, EvalRecord& evaluation) const {
  if (key == evaluation.headline()) evaluation.jackknife = without;
  if (const auto bounds = jackknife_interval(value, without, 0.95)) {
    evaluation.intervals[key] = {std::max(bounds->low, 0.0), std::min(bounds->high, 1.0)};
  }
}

AccuracyComparison Jackknifed::against(const Jackknifed& baseline, double level) const {
  const double difference = value - baseline.value;
  std::vector<double> differences(without.size());
  std::ranges::transform(without, baseline.without, differences.begin(), std::minus());
  AccuracyComparison comparison{.difference = difference, .verdict = AccuracyVerdict::inconclusive};
  comparison.interval = jackknife_interval(difference, differences, 0.95);
  if (const auto bounds = jackknife_interval(difference, differences, 1 - level)) {
    if (bounds->low > 0) comparison.verdict = AccuracyVerdict::better;
    if (bounds->high < 0) comparison.verdict = AccuracyVerdict::worse;
  }
  return comparison;
}

}  // namespace nndyno

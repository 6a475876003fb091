#include "nndyno/limits/settle.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "nndyno/stats/interval.h"
#include "nndyno/stats/proportion.h"

namespace nndyno {
namespace {

constexpr int kMostSamples = 100'000'000;

// What the interval would be on `times` as many samples that gave the same figure. Counts have their own rule, since
// the interval of one near 0 shrinks with the number of samples, and not with its root.
Bounds interval_on_more(const Limit& limit, const LimitCheck& check, const EvalRecord& evaluation, double times) {
  const auto more = [&](auto count) { return std::llround(times * static_cast<double>(count)); };
  const auto& compared = evaluation.comparison;
  if (limit.of_drop && compared->gained && compared->lost) {
    const auto gain = paired_difference({more(*compared->gained), more(*compared->lost), more(compared->images)});
    return {-gain.interval->high, -gain.interval->low};
  }
  const double value = *check.value;
  if (!limit.of_drop && (limit.figure->key.starts_with("top_") || (value == 1 && limit.figure->unit == Unit::share))) {
    return *proportion(more(value * static_cast<double>(evaluation.images)), more(evaluation.images)).interval;
  }
  const double freedom = std::max(static_cast<double>(evaluation.images) - 1, 1.0);
  const double shrink = std::sqrt(times) * t_factor(freedom) / t_factor(times * (freedom + 1) - 1);
  return {value - (value - check.interval->low) / shrink, value + (check.interval->high - value) / shrink};
}

std::int64_t to_two_digits(double count) {
  const double step = std::pow(10, std::max(std::floor(std::log10(count)) - 1, 0.0));
  return std::llround(std::ceil(count / step) * step);
}

}  // namespace

bool is_open(const Limit& limit, const std::optional<Bounds>& interval) {
  return interval && limit.allows(interval->low) != limit.allows(interval->high);
}

std::optional<std::int64_t> samples_to_settle(const Limit& limit, const LimitCheck& check,
                                              const EvalRecord& evaluation) {
  constexpr double kGrowth = 1.03;
  const auto count = static_cast<double>(evaluation.images);
  for (int step = 1; count > 0 && count * std::pow(kGrowth, step) < kMostSamples; ++step) {
    const double times = std::pow(kGrowth, step);
    if (!is_open(limit, interval_on_more(limit, check, evaluation, times))) return to_two_digits(count * times);
  }
  return std::nullopt;
}

std::optional<std::int64_t> fewest_samples_for(const Limit& limit) {
  const auto counts = std::views::iota(1, kMostSamples);
  const auto enough = std::ranges::partition_point(
      counts, [&](int count) { return !limit.allows(paired_difference({.trials = count}).interval->high); });
  return enough == counts.end() ? std::nullopt : std::optional<std::int64_t>(*enough);
}

}  // namespace nndyno

#include "nndyno/stats/course.h"

#include <algorithm>
#include <cmath>

#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

using Stretches = std::span<const Stretch>;

double mean_run(Stretches stretches) {
  double time = 0;
  double runs = 0;
  for (const Stretch& stretch : stretches) {
    time += stretch.mean * static_cast<double>(stretch.runs);
    runs += static_cast<double>(stretch.runs);
  }
  return time / runs;
}

double median_stretch(Stretches stretches) {
  std::vector<double> means(stretches.size());
  std::ranges::transform(stretches, means.begin(), &Stretch::mean);
  return median(std::move(means));
}

// Neighbouring stretches are alike, so a block of them is what counts as one measurement.
std::vector<double> of_each_block(Stretches stretches, std::size_t blocks, double (*figure)(Stretches)) {
  std::vector<double> figures;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t first = block * stretches.size() / blocks;
    figures.push_back(figure(stretches.subspan(first, (block + 1) * stretches.size() / blocks - first)));
  }
  return figures;
}

bool are_level(const std::vector<double>& figures) {
  constexpr double kLevel = 1.03;
  return std::ranges::max(figures) <= kLevel * std::ranges::min(figures);
}

// A quarter of the way to the end, so that the noise of a large fall's start is not taken for it.
std::optional<std::size_t> first_fall(Stretches stretches, double start, double end) {
  constexpr double kNoticeable = 1.05;
  constexpr std::size_t kLasting = 5;
  if (end <= kNoticeable * start) return std::nullopt;
  const double slow = std::max(kNoticeable * start, start + (end - start) / 4);
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    const Stretches next = stretches.subspan(i, std::min(kLasting, stretches.size() - i));
    if (stretches[i].mean > slow && median_stretch(next) > slow) return i;
  }
  return std::nullopt;
}

double log_half_width(const Bounds& interval) { return std::log(interval.high / interval.low) / 2; }

Estimate widened(double value, double first, double second) {
  const double factor = std::exp(std::hypot(first, second));
  return {value, Bounds{value / factor, value * factor}};
}

}  // namespace

Course course_of(Stretches stretches, std::size_t first_of_end) {
  constexpr std::size_t kOfStart = 3;
  constexpr std::size_t kBlocks = 6;
  constexpr double kBetweenRuns = 0.03;
  const Stretches end = stretches.subspan(first_of_end);
  Course course{median_stretch(stretches.first(std::clamp<std::size_t>(first_of_end, 1, kOfStart))), {mean_run(end)}};
  course.fell = first_fall(stretches, course.start, course.end.value);
  if (end.size() < kBlocks) return course;
  const Estimate blocks = geometric_mean(of_each_block(end, kBlocks, mean_run));
  course.end = widened(course.end.value, log_half_width(*blocks.interval), kBetweenRuns);
  // The first allows for a governor that goes up and down, and the second for a stall.
  course.settled = are_level(of_each_block(end, 2, mean_run)) || are_level(of_each_block(end, kBlocks, median_stretch));
  return course;
}

Estimate unpaired_ratio(const Estimate& above, const Estimate& below) {
  const double ratio = above.value / below.value;
  if (!above.interval || !below.interval) return {ratio, std::nullopt};
  return widened(ratio, log_half_width(*above.interval), log_half_width(*below.interval));
}

}  // namespace nndyno

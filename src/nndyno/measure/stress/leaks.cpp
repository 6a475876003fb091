#include <algorithm>
#include <functional>

#include "nndyno/measure/stress/parts.h"
#include "nndyno/stats/distribution.h"

namespace nndyno::stressing {
namespace {

constexpr std::size_t kStretches = 5;
constexpr std::size_t kShortestStretch = 3;

using Gauge = std::function<std::optional<std::int64_t>(const Reading&)>;

// The later half of the readings that follow new work. While a run stalls nothing leaks, which would look like the
// end of the growth.
std::vector<Reading> judged_readings(const std::vector<Reading>& timeline) {
  std::vector<Reading> readings;
  std::ranges::unique_copy(timeline, std::back_inserter(readings), {}, &Reading::iterations);
  readings.erase(readings.begin(), readings.end() - std::ssize(readings) / 2);
  return readings;
}

// Growth per iteration, if each of five stretches lies above the one before, and the last has not levelled off.
std::optional<double> steady_growth(std::span<const Reading> all, const Gauge& what, double least) {
  std::vector<Reading> readings;
  std::ranges::copy_if(all, std::back_inserter(readings), [&](const Reading& one) { return what(one).has_value(); });
  const std::size_t length = readings.size() / kStretches;
  if (length < kShortestStretch) return std::nullopt;
  std::vector<double> levels;
  std::vector<double> iterations;
  for (std::size_t i = 0; i < kStretches; ++i) {
    std::vector<double> values;
    std::vector<double> counts;
    for (const Reading& reading : std::span(readings).last((kStretches - i) * length).first(length)) {
      values.push_back(static_cast<double>(*what(reading)));
      counts.push_back(static_cast<double>(reading.iterations));
    }
    if (i > 0 && std::ranges::min(values) <= levels.back()) return std::nullopt;
    levels.push_back(median(values));
    iterations.push_back(median(counts));
  }
  const auto slope_from = [&](std::size_t i) {
    return (levels.back() - levels[i]) / (iterations.back() - iterations[i]);
  };
  if (levels.back() - levels.front() < least || slope_from(kStretches - 2) < slope_from(0) / 2) return std::nullopt;
  return slope_from(0);
}

}  // namespace

bool could_show_leak(const std::vector<Reading>& timeline) {
  return judged_readings(timeline).size() >= kStretches * kShortestStretch;
}

std::optional<Leak> find_leak(const std::vector<Reading>& timeline) {
  struct Watched {
    const char* name;
    Gauge member;
    double least;
  };
  const std::vector<Reading> readings = judged_readings(timeline);
  // The heap's count is exact. Resident memory also sees what is mapped, but creeps as the heap fragments.
  // A GPU's buffer has a handle on the heap too, so the GPU comes first.
  for (const auto& [name, member, least] :
       {Watched{"descriptors", &Reading::descriptors, 8}, Watched{"threads", &Reading::threads, 8},
        Watched{"device_bytes", &Reading::device_bytes, 4e6}, Watched{"heap_bytes", &Reading::heap_bytes, 256e3},
        Watched{"resident_bytes", &Reading::resident_bytes, 32e6}}) {
    if (const auto growth = steady_growth(readings, member, least)) return Leak{name, *growth};
  }
  return std::nullopt;
}

}  // namespace nndyno::stressing

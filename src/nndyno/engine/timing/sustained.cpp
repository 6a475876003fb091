#include "nndyno/engine/timing/sustained.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "nndyno/core/duration.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/paired.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/figures.h"
#include "nndyno/stats/course.h"

namespace nndyno {
namespace {

constexpr double kNearEnough = 2;  // degrees, by which the hottest sensor of an idle phone moves

// A device takes longer to cool than to heat.
Duration cooling_limit(const Device& device, Duration run) {
  const Duration asked = device.options().cool_limit;
  return asked == DeviceOptions().cool_limit ? std::max(asked, 2 * run) : asked;
}

void rest_for(Duration time, const Observer& observer) {
  for (const auto end = Clock::now() + time; Clock::now() < end; observer.throw_if_interrupted()) {
    observer.progress("resting for " + duration_text(time));
    std::this_thread::sleep_for(std::min<Duration>(end - Clock::now(), std::chrono::milliseconds(100)));
  }
}

// What each process's run showed.
struct LongRuns {
  std::vector<double> starts;
  std::vector<Estimate> ends;
  std::vector<double> falls;
  std::vector<double> start_temperatures;
  std::vector<double> fall_temperatures;
  std::vector<double> end_temperatures;
  std::size_t settled = 0;

  void add(std::span<const SustainedReading> readings, Duration length) {
    std::vector<Stretch> stretches;
    std::size_t first_of_end = 0;
    for (const SustainedReading& reading : readings) {
      stretches.push_back({reading.count, std::max(reading.mean_ns, 1.0)});
      if (reading.at_ns < kBeforeSettled * length && stretches.size() < readings.size()) ++first_of_end;
    }
    const Course course = course_of(stretches, first_of_end);
    const auto note = [](std::vector<double>& temperatures, const SustainedReading& reading) {
      if (reading.temperature_c) temperatures.push_back(*reading.temperature_c);
    };
    starts.push_back(course.start);
    ends.push_back(course.end);
    settled += course.settled ? 1 : 0;
    note(start_temperatures, readings.front());
    for (const SustainedReading& reading : readings.subspan(first_of_end)) note(end_temperatures, reading);
    if (!course.fell) return;
    falls.push_back(in_nanoseconds(readings[*course.fell].at_ns));
    note(fall_temperatures, readings[*course.fell]);
  }

  // From three processes on, they show how far runs differ. With fewer, it spans the interval of each.
  Estimate end() const {
    std::vector<double> values(ends.size());
    std::ranges::transform(ends, values.begin(), &Estimate::value);
    Estimate whole = geometric_mean(values);
    const auto& first = ends.front().interval;
    const auto& last = ends.back().interval;
    if (!whole.interval && first && last)
      whole.interval = Bounds{std::min(first->low, last->low), std::max(first->high, last->high)};
    return whole;
  }
};

std::optional<double> median_if_any(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(median(values));
}

}  // namespace

void SameStart::before_load(Device& device, Duration run, Result& result) {
  if (!worked_) return;
  const Duration limit = cooling_limit(device, run);
  const auto began = Clock::now();
  if (celsius_) {
    wait_for_temperature(device, *celsius_ + kNearEnough, limit);
  } else {
    rest_for(std::min(run, limit), device.observer());
    warn_if_new(result,
                {Doubt::no_temperature, fmt::format("{} shows no temperature, so it rested for {} before this run",
                                                    device.name(), duration_text(std::min(run, limit)))});
  }
  waited_ = Clock::now() - began;
}

// Compiling and warming up heat it too.
void SameStart::before_run(Device& device, Duration run, Result& result) {
  const bool first = !std::exchange(worked_, true);
  const Duration limit = cooling_limit(device, run);
  const auto now = celsius_ ? wait_for_temperature(device, *celsius_ + kNearEnough, limit - waited_) : std::nullopt;
  if (!now) return;
  if (first) celsius_ = std::min(*celsius_, *now);
  if (*now <= *celsius_ + kNearEnough) return;
  warn_if_new(
      result,
      {Doubt::warm_start,
       fmt::format("it began at {:.1f} °C, since {} did not cool to {:.1f} °C again within {}; raise --cool-limit",
                   *now, device.name(), *celsius_, duration_text(limit))});
}

TimingOptions as_fixed_work(TimingOptions options) {
  options.processes = options.processes.value_or(1);
  options.duration = *options.processes * options.sustain.value();
  return options;
}

void sum_up_timeline(Result& result) {
  Sustained& sustained = result.sustained.value();
  LongRuns runs;
  for (std::span<const SustainedReading> rest = sustained.timeline; !rest.empty();) {
    const auto readings = rest.first(std::ranges::count(rest, rest.front().process, &SustainedReading::process));
    rest = rest.subspan(readings.size());
    // The last run of a result that failed or was stopped did not reach its end.
    if (!rest.empty() || result.status == Status::ok) runs.add(readings, sustained.duration_ns);
  }
  if (runs.ends.empty()) return;
  const Estimate end = runs.end();
  sustained.start_ns = geometric_mean(runs.starts).value;
  sustained.end_ns = end.value;
  if (end.interval) std::tie(sustained.low_ns, sustained.high_ns) = std::tie(end.interval->low, end.interval->high);
  sustained.start_temperature_c = median_if_any(runs.start_temperatures);
  sustained.end_temperature_c = median_if_any(runs.end_temperatures);
  if (2 * runs.falls.size() > runs.ends.size()) {
    sustained.fell_at_ns = median(runs.falls);
    sustained.fell_at_c = median_if_any(runs.fall_temperatures);
  }
  sustained.settled = 2 * runs.settled > runs.ends.size();
  if (sustained.settled) return;
  result.warnings.push_back({Doubt::not_settled, fmt::format("{} in the last third of {}; raise --sustain",
                                                             runs.ends.front().interval ? "its speed was still changing"
                                                                                        : "it made too few runs",
                                                             duration_text(sustained.duration_ns))});
}

Estimate settled_cost(const Result& result) {
  const Sustained& sustained = result.sustained.value();
  const double copies = copy_time(result);
  Estimate cost{sustained.end_ns.value() + copies};
  if (sustained.low_ns && sustained.high_ns) cost.interval = {*sustained.low_ns + copies, *sustained.high_ns + copies};
  return cost;
}

void compare_settled(std::span<Job> jobs, std::vector<Warning>& warnings) {
  std::erase_if(warnings, [](const Warning& warning) {
    return warning.is(Doubt::not_interleaved) || warning.is(Doubt::no_interval);
  });
  const auto ended = [](const Result& result) { return result.sustained && result.sustained->end_ns; };
  for (Job& job : jobs) {
    const auto usual = std::exchange(job.result.comparison, std::nullopt);
    if (!usual || !ended(job.result) || !ended(jobs[usual->baseline].result)) continue;
    const Estimate ratio = unpaired_ratio(settled_cost(job.result), settled_cost(jobs[usual->baseline].result));
    job.result.comparison.emplace(comparison_of(ratio, usual->margin, usual->baseline)).of = Basis::settled;
  }
}

}  // namespace nndyno

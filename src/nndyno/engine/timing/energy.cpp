#include "nndyno/engine/timing/energy.h"

#include <fmt/format.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/processor.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

enum class Covered { no, perhaps, yes };

Covered coverage(const EnergySource& source, std::string_view accelerator) {
  const Processor processor = processor_of(accelerator);
  if (source.reach == EnergyReach::board) return Covered::yes;
  if (processor == Processor::gpu || processor == Processor::other) return Covered::perhaps;
  return (processor == Processor::cpu) == (source.reach == EnergyReach::package) ? Covered::yes : Covered::no;
}

Covered coverage(const EnergySource& source, const Result& result) {
  return coverage(source, result.in_force ? result.in_force->accelerator : "");
}

void set_estimate(const Estimate& estimate, std::optional<double>& value, std::optional<double>& low,
                  std::optional<double>& high) {
  value = estimate.value;
  if (estimate.interval) std::tie(low, high) = std::tie(estimate.interval->low, estimate.interval->high);
}

bool over_unlike_samples(const Result& result) { return result.latency && result.samples && result.samples->by_size; }

// Processes may time different samples. This takes one's mean run to the mean over them all, in which each counts once.
double scale_to_all_samples(const ProcessRecord& process, const Result& result) {
  if (!over_unlike_samples(result)) return 1;
  double time_ns = 0;
  double runs = 0;
  for (const RoundRecord& round : process.rounds) {
    time_ns += round.mean_ns * static_cast<double>(round.count);
    runs += static_cast<double>(round.count);
  }
  return result.latency->mean_ns * runs / std::max(time_ns, 1.0);
}

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

// What was spent since the reading before.
std::optional<EnergyReading> EnergyMeter::advance(Duration wait) {
  if (failure_) return std::nullopt;
  try {
    const EnergyReading before = std::exchange(last_, read_(wait));
    return EnergyReading{last_.joules - before.joules, last_.time - before.time};
  } catch (const Error& error) {
    failure_ =
        error.ends_run()
            ? error
            : Error(ErrorKind::failed, fmt::format("energy could not be read from {}: {}", source_.name, error.what()));
    return std::nullopt;
  }
}

void EnergyMeter::begin_turns() {
  advance(source_.lag);
  if (const auto idle = advance(source_.least_turn)) idle_watts_ = idle->joules / in_seconds(idle->time);
}

// The wait lets a counter that moves in steps catch up. It is idle time, and so drops out.
void EnergyMeter::end_turn(const RoundSource& source, std::int64_t launch, std::int64_t runs, Duration time) {
  constexpr double kRounding = 1e-6;
  const auto all = advance(source_.lag);
  if (!all || !source.active() || runs == 0) return;
  const double net = all->joules - idle_watts_ * in_seconds(all->time);
  spent_[&source][launch] = {net > kRounding * all->joules ? net : 0, idle_watts_, runs, time};
}

const EnergyMeter::ByLaunch& EnergyMeter::spent_by(const RoundSource& source) const {
  static const ByLaunch none;
  return spent_.contains(&source) ? spent_.at(&source) : none;
}

// To leave out only the processes that showed no rise would raise the mean.
std::optional<Estimate> EnergyMeter::mean_of(const RoundSource& source, double (Spent::*value)() const) const {
  std::vector<double> values;
  for (const auto& [launch, spent] : spent_by(source)) values.push_back((spent.*value)());
  return values.empty() || std::ranges::min(values) <= 0 ? std::nullopt : std::optional(geometric_mean(values));
}

std::optional<Estimate> EnergyMeter::figure(const RoundSource& source) const {
  return mean_of(source, &Spent::per_run);
}

std::optional<Estimate> EnergyMeter::ratio(const RoundSource& baseline, const RoundSource& other) const {
  if (!figure(baseline) || !figure(other)) return std::nullopt;
  const ByLaunch& theirs = spent_by(baseline);
  std::vector<double> ratios;
  for (const auto& [launch, spent] : spent_by(other)) {
    if (theirs.contains(launch)) ratios.push_back(spent.per_run() / theirs.at(launch).per_run());
  }
  return ratios.empty() ? std::nullopt : std::optional(geometric_mean(ratios));
}

std::optional<std::string> EnergyMeter::objection(const RoundSource& source, const TimingOptions& options) const {
  std::int64_t flat = 0;
  for (const auto& [launch, spent] : spent_by(source)) {
    if (options.iterations && spent.time < least_turn() / 2) {
      return fmt::format("a process worked for {}, and {} needs {}; raise --iterations, or leave it out",
                         duration_text(spent.time), source_.name, duration_text(least_turn() / 2));
    }
    if (spent.joules <= 0) ++flat;
  }
  if (flat == 0) return std::nullopt;
  return fmt::format(
      "{} showed no more than at idle in {} of {} processes; stop other programs, or try another --energy-source",
      source_.name, flat, spent_by(source).size());
}

void EnergyMeter::finish(const RoundSource& source, Result& result, const TimingOptions& options) const {
  if (failure_ && source.active()) result.fail(*failure_);
  if (spent_by(source).empty() || !result.processes || (failure_ && !failure_->ends_run())) return;
  if (const Covered covered = coverage(source_, result); covered != Covered::yes) {
    result.warnings.push_back(
        {Doubt::energy_not_covered,
         fmt::format("{} covers {}, so it {} what '{}' spends; --energy-source chooses another", source_.name,
                     source_.covers, covered == Covered::no ? "leaves out" : "may leave out",
                     result.in_force ? result.in_force->accelerator : "cpu")});
  }
  Energy& energy = result.energy.emplace(Energy{source_.name, source_.covers});
  std::vector<double> idle;
  for (const auto& [launch, spent] : spent_by(source)) idle.push_back(spent.idle_watts);
  energy.idle_watts = median(std::move(idle));
  if (const auto why = objection(source, options)) {
    if (source.active()) result.fail_check("energy could not be measured: " + *why);
    return;
  }
  set_estimate(*mean_of(source, &Spent::watts), energy.watts, energy.watts_low, energy.watts_high);
  std::vector<double> joules;
  for (const auto& [launch, spent] : spent_by(source)) {
    ProcessRecord& process = result.processes->at(launch);
    joules.push_back(spent.per_run() * scale_to_all_samples(process, result));
    if (!process.metrics) process.metrics.emplace();
    process.metrics->insert({{"joules_per_run", joules.back()}, {"watts", spent.watts()}});
  }
  Estimate per_run = geometric_mean(joules);
  // The mean to which they were scaled is uncertain too.
  if (const auto& latency = result.latency;
      over_unlike_samples(result) && per_run.interval && latency->mean_low_ns && latency->mean_high_ns) {
    per_run.interval = {std::min(per_run.interval->low, per_run.value * *latency->mean_low_ns / latency->mean_ns),
                        std::max(per_run.interval->high, per_run.value * *latency->mean_high_ns / latency->mean_ns)};
  }
  set_estimate(per_run, energy.joules_per_run, energy.joules_low, energy.joules_high);
}

void EnergyMeter::compare(const RoundSource& baseline, const Result& baselines, const RoundSource& other,
                          Result& result, double margin) const {
  // Work that the source cannot see would seem to cost nothing.
  const auto seen = [&](const Result& one) {
    return one.energy && one.energy->joules_per_run && coverage(source_, one) != Covered::no;
  };
  const auto estimate = ratio(baseline, other);
  if (!estimate || !seen(baselines) || !seen(result)) return;
  Energy& energy = *result.energy;
  set_estimate(*estimate, energy.ratio, energy.ratio_low, energy.ratio_high);
  const Verdict verdict = verdict_of(*estimate, margin);
  energy.verdict = verdict == Verdict::faster   ? EnergyVerdict::less
                   : verdict == Verdict::slower ? EnergyVerdict::more
                   : verdict == Verdict::same   ? EnergyVerdict::same
                                                : EnergyVerdict::inconclusive;
}

EnergySource choose_energy_source(const std::vector<EnergySource>& sources, const std::optional<std::string>& name,
                                  const std::vector<std::string>& accelerators, const std::string& device) {
  if (sources.empty()) {
    throw bad_input(fmt::format(
        "--energy: {} has no source of readings (RAPL, NVML, a Jetson's ina3221, a Raspberry Pi 5's vcgencmd or a "
        "battery), and nndyno never estimates; a virtual machine or a container usually hides them",
        device));
  }
  std::vector<std::string> names;
  std::vector<std::string> usable;
  for (const EnergySource& source : sources) {
    names.push_back(source.name);
    if (!source.problem) usable.push_back(source.name);
  }
  // It is better to say how to open the right source than to read a wrong one. Where both may cover a GPU, NVML knows
  // that there is one.
  const auto merit = [&](const EnergySource& source) {
    Covered least = Covered::yes;
    for (const std::string& accelerator : accelerators) least = std::min(least, coverage(source, accelerator));
    const auto on_gpu = [](const std::string& accelerator) { return processor_of(accelerator) == Processor::gpu; };
    return std::tuple(least, !source.problem,
                      source.reach == EnergyReach::nvidia_gpu && std::ranges::all_of(accelerators, on_gpu));
  };
  const auto chosen =
      name ? std::ranges::find(sources, *name, &EnergySource::name) : std::ranges::max_element(sources, {}, merit);
  if (chosen == sources.end())
    throw bad_input(fmt::format("--energy-source: {} has no source '{}'; it has: {}", device, *name, join(names)));
  if (!chosen->problem) return *chosen;
  throw bad_input(fmt::format("--energy: {} on {} cannot be used: {}{}", chosen->name, device, *chosen->problem,
                              usable.empty() ? "" : ". With --energy-source, these can: " + join(usable)));
}

EnergyMeter open_energy_meter(Device& device, const TimingOptions& options,
                              const std::vector<std::string>& accelerators) {
  const auto worker = std::make_shared<Worker>(device.start_bare());
  const EnergySource source = choose_energy_source(worker->call(protocol::ListEnergySources{}), options.energy_source,
                                                   accelerators, device.name());
  return {source,
          [worker, name = source.name](Duration wait) { return worker->call(protocol::ReadEnergy{name, wait}, wait); }};
}

}  // namespace nndyno

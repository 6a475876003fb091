#include "nndyno/engine/timing/scheduler.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "nndyno/engine/timing/energy.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

// Its speed swings by 30% within seconds, and about twice a second it stands still for 40 ms.
struct RestlessMachine {
  explicit RestlessMachine(std::uint64_t seed)
      : random(seed), phase(std::uniform_real_distribution(0.0, 7.0)(random)) {}

  Duration run(double usual_ns) {
    const double seconds = std::chrono::duration<double>(now).count();
    double time = usual_ns * std::exp(0.3 * std::sin(2 * seconds + phase) + 0.02 * normal(random));
    if (std::bernoulli_distribution(std::min(time / 5e8, 1.0))(random)) time += 4e7;
    now += Duration(std::llround(time));
    return Duration(std::llround(time));
  }

  std::mt19937_64 random;
  double phase;
  std::normal_distribution<> normal;
  Duration now{};
  std::map<Duration, double> joules{{Duration(), 0}};  // that all runs had added to idle, by each one's end
};

// Each of its processes has a speed of its own, as a memory layout gives it.
class SimulatedModel final : public RoundSource {
 public:
  SimulatedModel(RestlessMachine& machine, double usual_ns) : machine_(machine), usual_ns_(usual_ns) {}

  void start(const Warmup& /*warmup*/) override {
    machine_.now += 30ms;
    failed_ = fails;
    process_ns_ = usual_ns_ * std::exp(spread * machine_.normal(machine_.random));
    pace_ = machine_.run(process_ns_);
    rounds_.emplace_back();
  }

  void order(const Turn& /*turn*/) override {}

  std::int64_t take(const Turn& turn) override {
    std::vector<Duration> samples;
    const Duration start = machine_.now;
    do {
      samples.push_back(machine_.run(process_ns_));
      if (joules > 0) machine_.joules.emplace(machine_.now, machine_.joules.rbegin()->second + joules);
    } while (std::ssize(samples) != turn.runs && machine_.now - start < turn.time.value_or(1h));
    turn_time_ = machine_.now - start;
    runs.add(samples);
    rounds_.back().push_back(median_ns(samples));
    return std::ssize(samples);
  }

  void stop() override {}
  bool active() const override { return !failed_; }
  bool sound() const override { return runs.count() > 0; }
  const std::string& group() const override { return group_; }
  Duration pace() const override { return pace_; }
  Duration turn_time() const override { return turn_time_; }
  std::optional<std::int32_t> only_cpu() const override { return std::nullopt; }
  std::int64_t memory_needed() const override { return 100; }
  std::optional<LongTurns> long_turns() const override { return std::nullopt; }
  Basis basis() const override { return Basis::latency; }
  RoundMedians rounds(Basis /*of*/) const override { return rounds_; }
  Estimate figure() const override { return median_estimate(runs, rounds_); }

  GateLimits awaited() const override { return gate; }

  Distribution runs;
  GateLimits gate;
  double spread = 0.004;  // of its processes' speeds
  bool fails = false;
  double joules = 0;  // of one run

 private:
  RestlessMachine& machine_;
  double usual_ns_;
  double process_ns_ = 0;
  bool failed_ = false;
  Duration pace_{};
  Duration turn_time_{};
  RoundMedians rounds_;
  std::string group_;
};

struct Simulation {
  Simulation(std::uint64_t seed, double first_ns, double second_ns)
      : machine(seed), first(machine, first_ns), second(machine, second_ns) {
    context = {.clock = [this] { return machine.now; }, .available_bytes = 1000, .seed = seed};
  }

  ScheduleOutcome run(const TimingOptions& options = {}) {
    return take_turns(std::vector<RoundSource*>{&first, &second}, options, context);
  }

  RestlessMachine machine;
  SimulatedModel first;
  SimulatedModel second;
  SchedulerContext context;
};

struct Trials {
  std::map<Verdict, int> verdicts;
  int covered = 0;
  double mean_half_width = 0;
  Duration time{};
};

Trials hundred_trials(double ratio, std::int64_t available_bytes = 1000, double spread = 0.004,
                      const TimingOptions& options = {}) {
  Trials trials;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Simulation simulation(seed, 2e6, 2e6 * ratio);
    simulation.context.available_bytes = available_bytes;
    simulation.first.spread = simulation.second.spread = spread;
    EXPECT_EQ(simulation.run(options).interleaved, available_bytes > 300);
    trials.time += simulation.machine.now;
    const Estimate found = *ratio_of(simulation.first, simulation.second);
    ++trials.verdicts[verdict_of(found, 0.01)];
    trials.covered += found.interval->low <= ratio && ratio <= found.interval->high ? 1 : 0;
    trials.mean_half_width += *relative_half_width(found) / 100;
  }
  return trials;
}

TEST(Scheduler, FindsNoDifferenceInDriftAndStalls) {
  Trials trials = hundred_trials(1);
  EXPECT_LE(trials.verdicts[Verdict::faster] + trials.verdicts[Verdict::slower], 2);
  EXPECT_GE(trials.covered, 88);
}

TEST(Scheduler, FindsASlowdownATenthTheSizeOfTheDrift) {
  Trials trials = hundred_trials(1.03);
  EXPECT_GE(trials.verdicts[Verdict::slower], 95);
  EXPECT_GE(trials.covered, 88);
  EXPECT_LT(trials.mean_half_width, 0.01);
}

TEST(Scheduler, FindsTwoPerCent) { EXPECT_GE(hundred_trials(1.02).verdicts[Verdict::slower], 97); }

// With --precision at its default, it goes on as it would without the early stop.
TEST(Scheduler, TakesAtMostHalfTheTimeOverATwofoldGap) {
  for (const double spread : {0.001, 0.004, 0.02}) {
    Trials trials = hundred_trials(2, 1000, spread);
    EXPECT_EQ(trials.verdicts[Verdict::slower], 100);
    EXPECT_LE(2 * trials.time, hundred_trials(2, 1000, spread, {.precision = 0.005}).time);
  }
}

// Stopping on an interval that is narrow by luck would spoil its cover, most of all where the stop is a near thing.
TEST(Scheduler, StillCoversTheTruthWhenItStopsEarly) {
  int covered = 0;
  for (const double spread : {0.004, 0.02, 0.05}) {
    for (const double ratio : {0.5, 1.1, 1.3, 1.5}) {
      Trials trials = hundred_trials(ratio, 1000, spread);
      EXPECT_GE(trials.covered, 87) << ratio << " at a spread of " << spread;
      EXPECT_EQ(trials.verdicts[ratio < 1 ? Verdict::slower : Verdict::faster], 0);
      covered += trials.covered;
    }
  }
  EXPECT_GE(covered, 0.93 * 1200);
}

TEST(Scheduler, SpendsNoBudgetOnATargetThatIsLeftAlone) {
  const auto outcome = [](const TimingOptions& options) {
    Simulation simulation(1, 2e6, 2e6);
    simulation.first.fails = true;
    return simulation.run(options);
  };
  EXPECT_EQ(outcome({}).launches, 3);
  EXPECT_EQ(outcome({}).stop.reason, StopReason::decided);
  EXPECT_EQ(outcome({.precision = 0.01}).stop.reason, StopReason::max_time);
}

TEST(Scheduler, GoesOnWhileABoundIsOpenThoughTheRatioIsClear) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Simulation simulation(seed, 2e6, 4e6);
    simulation.first.gate = simulation.second.gate = {true, 0.03, {4e6}};
    const ScheduleOutcome outcome = simulation.run();
    const Bounds own = *simulation.second.figure().interval;
    EXPECT_TRUE(outcome.stop.reason == StopReason::max_time || own.low > 4e6 || own.high < 4e6);
  }
  Simulation simulation(0, 2e6, 4e6);
  simulation.first.gate = simulation.second.gate = {.any = true};  // as on memory
  EXPECT_GE(simulation.run().launches, 8);
}

TEST(Scheduler, GoesOnOnlyUntilALimitIsDecided) {
  const auto launches = [](double ratio) {
    std::int64_t total = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Simulation simulation(seed, 2e6, 2e6 * ratio);
      simulation.first.gate = simulation.second.gate = {true, 0.03};
      total += simulation.run().launches;
      const Bounds found = *ratio_of(simulation.first, simulation.second)->interval;
      EXPECT_EQ(found.low > 1.03, ratio > 1.03);
    }
    return total;
  };
  EXPECT_EQ(launches(1.5), 20 * 5);
  EXPECT_GT(launches(1.045), launches(1));
}

TEST(Scheduler, OwesThatToTheTurns) { EXPECT_GT(hundred_trials(1.03, 100).mean_half_width, 0.03); }

TEST(Scheduler, KeepsToTheBudgetForAModelOfTwentySeconds) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Simulation simulation(seed, 20e9, 20e9);
    EXPECT_LT(simulation.run().stop.elapsed_ns, 2 * 60s * 1.35);  // a run can take that much longer than the last
    EXPECT_GE(std::min(simulation.first.runs.count(), simulation.second.runs.count()), 1);
  }
}

TEST(Scheduler, MakesExactlyTheRunsAskedForHereAndOnAFarDevice) {
  for (const std::optional<Duration> round_trip : {std::optional<Duration>(), std::optional<Duration>(50ms)}) {
    Simulation simulation(1, 1e6, 7e6);
    simulation.context.round_trip = round_trip;
    EXPECT_EQ(simulation.run({.iterations = 1003}).stop.reason, StopReason::fixed_work);
    EXPECT_EQ(simulation.first.runs.count(), 1003);
    EXPECT_EQ(simulation.second.runs.count(), 1003);
  }
}

// A GPU that idles at 60 W, and whose counter moves every 100 ms. It is read between steps, which is the worst case.
struct MeteredSimulation : Simulation {
  MeteredSimulation(std::uint64_t seed, double first_joules, double second_joules) : Simulation(seed, 2e6, 3e6) {
    first.joules = first_joules;
    second.joules = second_joules;
    context.meter = &meter;
  }

  EnergyReading read(Duration wait) {
    if (machine.now > breaks_at) throw Error(ErrorKind::failed, "the planted error");
    machine.now += wait;
    const Duration step = machine.now - machine.now % 100ms;
    return {60 * std::chrono::duration<double>(step).count() + std::prev(machine.joules.upper_bound(step))->second,
            machine.now};
  }

  Result result_of(const SimulatedModel& model) const {
    Result result{.processes = std::vector<ProcessRecord>(model.rounds(Basis::latency).size())};
    meter.finish(model, result, {});
    return result;
  }

  Duration breaks_at = Duration::max();
  EnergyMeter meter{{"nvml", "a GPU", EnergyReach::board, 1s, 250ms}, [this](Duration wait) { return read(wait); }};
};

TEST(Energy, IsScaledFromTheSamplesThatAProcessRanToThemAll) {
  MeteredSimulation simulation(0, 0.5, 0.6);
  simulation.run();
  const ProcessRecord ran_short_ones{.rounds = {{.count = 3, .mean_ns = 1e6}, {.count = 1, .mean_ns = 5e6}}};
  Result result{.latency = Latency{.mean_ns = 6e6},
                .processes = std::vector(simulation.first.rounds(Basis::latency).size(), ran_short_ones),
                .samples = SampleRecord{.by_size = std::vector<SizeLatency>(2)}};
  simulation.meter.finish(simulation.first, result, {});
  EXPECT_NEAR(*result.energy->joules_per_run, 0.5 * 6 / 2, 0.03);
}

TEST(Energy, IsNetOfIdleOnACounterThatMovesInSteps) {
  int covered = 0;
  double mean_ratio = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    MeteredSimulation simulation(seed, 0.5, 0.6);
    simulation.run();
    const Result first = simulation.result_of(simulation.first);
    Result second = simulation.result_of(simulation.second);
    simulation.meter.compare(simulation.first, first, simulation.second, second, 0.01);
    EXPECT_NEAR(*first.energy->idle_watts, 60, 1e-6);
    EXPECT_NEAR(*first.energy->joules_per_run, 0.5, 0.01);
    mean_ratio += *second.energy->ratio / 100;
    EXPECT_EQ(second.energy->verdict, EnergyVerdict::more);
    covered += second.energy->ratio_low <= 1.2 && 1.2 <= second.energy->ratio_high ? 1 : 0;
    EXPECT_NEAR(*first.energy->watts / (0.5e9 / simulation.first.runs.mean()), 1, 0.06);
  }
  EXPECT_NEAR(mean_ratio, 1.2, 0.005);
  EXPECT_GE(covered, 88);
}

TEST(Energy, LengthensATurnThatIsTooShort) {
  MeteredSimulation simulation(1, 0.5, 0.5);
  simulation.run({.duration = 50ms, .processes = 3});
  EXPECT_GE(simulation.first.turn_time(), 1s);
  EXPECT_EQ(simulation.first.rounds(Basis::latency).size(), 3);
}

TEST(Energy, IsNotReportedOnceAReadHasFailed) {
  MeteredSimulation simulation(1, 0.5, 0.5);
  simulation.breaks_at = 20s;
  EXPECT_EQ(simulation.run().stop.reason, StopReason::failed);
  const Result result = simulation.result_of(simulation.first);
  EXPECT_EQ(result.reason, "energy could not be read from nvml: the planted error");
  EXPECT_FALSE(result.energy);
}

TEST(Energy, ComesFromASourceThatCoversTheTargets) {
  std::vector<EnergySource> laptop{{.name = "rapl", .reach = EnergyReach::package},
                                   {.name = "nvml", .reach = EnergyReach::nvidia_gpu},
                                   {.name = "battery", .reach = EnergyReach::board}};
  const auto choice = [&](const std::vector<std::string>& accelerators) -> std::string {
    try {
      return choose_energy_source(laptop, std::nullopt, accelerators, "local").name;
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(choice({"", "xnnpack"}), "rapl");
  EXPECT_EQ(choice({"cuda", "tensorrt"}), "nvml");
  EXPECT_EQ(choice({"cpu", "cuda"}), "battery");
  laptop[0].problem = "closed";
  EXPECT_EQ(choice({"cpu"}), "battery");
  laptop.pop_back();
  EXPECT_EQ(choice({"webgpu"}), "nvml");
  EXPECT_THAT(choice({"cpu"}), testing::EndsWith("closed. With --energy-source, these can: nvml"));
}

}  // namespace
}  // namespace nndyno

#include "nndyno/measure/timing/race.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "nndyno/measure/setup/busy.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostWorkers = 32;
constexpr double kUsableMemory = 0.7;

// A contender in a heat, with the work that it has left.
struct Lane {
  Contender* contender;
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;

  void spend(std::int64_t runs_made, Duration time_taken) {
    if (runs) *runs -= runs_made;
    if (time) *time -= time_taken;
  }
  bool has_work() const { return contender->active() && runs != 0 && (!time || *time > 0ns); }
};

template <class T>
std::optional<T> least(std::optional<T> a, std::optional<T> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

bool any_compared(const std::vector<Contender>& contenders) {
  std::set<std::string> groups;
  return std::ranges::any_of(contenders,
                             [&](const Contender& one) { return one.active() && !groups.insert(one.group()).second; });
}

// A latency behind a queue that grows is no figure, so one target that misses its rate turns the question to
// throughput.
Basis basis_of(const Contender& baseline, const Contender& other) { return std::max(baseline.basis(), other.basis()); }

std::optional<Estimate> ratio_of(const Contender& baseline, const Contender& other) {
  const Basis basis = basis_of(baseline, other);
  return paired_ratio(baseline.rounds(basis), other.rounds(basis));
}

class Race {
 public:
  Race(std::vector<Contender>& contenders, const TimingOptions& options, Device& device, const Machine& machine,
       std::uint64_t seed)
      : contenders_(contenders),
        options_(options),
        device_(device),
        machine_(machine),
        random_(seed),
        schedule_(options, std::ranges::count_if(contenders, &Contender::active), any_compared(contenders)) {}

  Stop run() {
    std::optional<StopReason> reason;
    while (!reason) {
      const Duration start = elapsed();
      run_heat();
      standing_ = {standing_.heats + 1, elapsed(), elapsed() - start, widest_interval()};
      reason = schedule_.stop_reason(standing_);
      if (std::ranges::none_of(contenders_, &Contender::active)) reason = StopReason::failed;
      if (device_.observer().interrupted()) reason = StopReason::interrupted;
    }
    return {*reason, elapsed(), schedule_.precision(), standing_.half_width};
  }

  // The first that was timed, and best one that did not fail afterwards: in the group of `member`, or of all.
  const Contender* baseline(const Contender* member = nullptr) const {
    const auto sound = [&](const Contender& one) {
      if (member != nullptr && member->group() != one.group()) return false;
      return one.timed() && (one.active() || cut_short(one.job().result.status));
    };
    const auto found = std::ranges::find_if(contenders_, sound);
    return found == contenders_.end() ? nullptr : &*found;
  }

  std::vector<Warning> warnings(const Stop& stop) const {
    std::vector<Warning> warnings;
    ForeignLoad load;
    for (const Contender& contender : contenders_) load.add(contender.foreign_time(), contender.wall_time());
    warn_if_busy(warnings, load, machine_, "ratios suffer less than times do");
    if (split_) {
      warnings.push_back(
          {"not_interleaved",
           "the workers did not all fit at once, so some ran one after another, and drift widens their ratios"});
    }
    if (baseline() != nullptr && !baseline()->median().interval && stop.reason != StopReason::interrupted) {
      const char* advice = stop.reason == StopReason::max_time ? "raise --max-time"
                           : options_.processes                ? "raise --processes"
                                                               : "raise --iterations";
      warnings.push_back({"no_interval", fmt::format("an interval needs 3 processes, and there {}; {}",
                                                     standing_.heats == 1 ? "was 1" : "were 2", advice)});
    }
    return warnings;
  }

 private:
  Duration elapsed() const { return device_.clock() - began_; }
  // No round is begun that would overrun the time.
  bool must_end(const std::vector<Lane>& lanes) const {
    Duration end = elapsed();
    for (const Lane& lane : lanes) end += lane.has_work() ? lane.contender->pace() : 0ns;
    return device_.observer().interrupted() || schedule_.out_of_time(end);
  }

  void run_heat() {
    std::vector<Contender*> waiting;
    for (Contender& contender : contenders_) {
      if (contender.active()) waiting.push_back(&contender);
    }
    // The first heat keeps the user's order, in which inputs are made and outputs compared.
    if (standing_.heats > 0) std::ranges::shuffle(waiting, random_);
    for (std::span<Contender*> rest = waiting; !rest.empty();) {
      const Duration start = elapsed();
      const std::span<Contender*> batch = rest.first(start_those_that_fit(rest));
      rest = rest.subspan(batch.size());
      split_ |= !rest.empty();
      take_turns(batch, elapsed() - start);
      for (Contender* contender : batch) contender->stop();
    }
  }

  std::size_t start_those_that_fit(std::span<Contender*> waiting) {
    auto free = static_cast<std::int64_t>(static_cast<double>(machine_.available_memory_bytes) * kUsableMemory);
    std::size_t count = 0;
    for (; count < std::min(waiting.size(), kMostWorkers) && (count == 0 || waiting[count]->memory_needed() <= free);
         ++count) {
      show_progress();
      waiting[count]->start(device_, schedule_.warmup());
      if (waiting[count]->active()) free -= waiting[count]->memory_needed();
    }
    return count;
  }

  // Cores differ, and so do their neighbours. Single-threaded contenders all take the one that the scheduler chose for
  // one of them.
  static std::optional<std::int32_t> shared_cpu(const std::vector<Lane>& lanes) {
    const auto single = [](const Lane& lane) { return lane.contender->job().target.threads == 1; };
    return lanes.size() > 1 && std::ranges::all_of(lanes, single) ? std::optional(lanes.front().contender->cpu())
                                                                  : std::nullopt;
  }

  void take_turns(std::span<Contender*> batch, Duration setup) {
    std::vector<Lane> lanes;
    std::vector<Duration> paces;
    for (Contender* contender : batch) {
      if (!contender->active()) continue;
      lanes.push_back({contender});
      paces.push_back(contender->pace());
    }
    if (lanes.empty()) return;
    if (lanes.front().contender->traffic().any()) return serve_in_turns(lanes, setup);
    const HeatPlan plan = schedule_.plan(standing_.heats, setup, paces);
    const auto cpu = shared_cpu(lanes);
    for (Lane& lane : lanes) lane = {lane.contender, plan.runs, plan.time};

    for (std::int64_t round = 0; round != plan.rounds && std::ranges::any_of(lanes, &Lane::has_work);) {
      if (round > 0 && must_end(lanes)) return;
      round += device_.remote() != nullptr ? take_rounds_ahead(lanes, plan, cpu, round) : take_round(lanes, plan, cpu);
      show_progress();
    }
  }

  // These turns are long, so a far device is woken for each, and none is ordered ahead.
  void serve_in_turns(std::vector<Lane>& lanes, Duration setup) {
    Duration round_time{};
    for (const Lane& lane : lanes) round_time = std::max(round_time, lane.contender->least_round_on_lanes());
    const bool at_rate = lanes.front().contender->traffic().rate.has_value();
    const HeatPlan plan =
        schedule_.plan_on_lanes({standing_.heats, elapsed()}, setup, std::ssize(lanes), round_time, at_rate);
    for (Lane& lane : lanes) lane = {lane.contender, plan.runs, plan.time};
    for (std::int64_t round = 0; round != plan.rounds && std::ranges::any_of(lanes, &Lane::has_work); ++round) {
      if (round > 0 && must_end(lanes)) return;
      std::ranges::shuffle(lanes, random_);
      for (Lane& lane : lanes) {
        if (!lane.has_work()) continue;
        const std::int64_t runs = lane.contender->take(
            {.runs = lane.runs, .time = least(lane.time, plan.turn_time), .at = elapsed(), .wake = wake_time()});
        lane.spend(runs, lane.contender->turn_time());
        show_progress();
      }
    }
  }

  Duration wake_time() const { return std::min<Duration>(2 * device_.round_trip(), 100ms); }

  std::int64_t take_round(std::vector<Lane>& lanes, const HeatPlan& plan, std::optional<std::int32_t> cpu) {
    std::ranges::shuffle(lanes, random_);
    for (Lane& lane : lanes) {
      if (!lane.has_work()) continue;
      const Duration start = elapsed();
      const std::int64_t runs =
          lane.contender->take({least(lane.runs, plan.turn_runs), least(lane.time, plan.turn_time), cpu, start});
      lane.spend(runs, elapsed() - start);
    }
    return 1;
  }

  // Orders about a second of rounds before it takes any. A far device that waited for us after each turn would be idle
  // for most of the time, and slow its cores down. Returns how many rounds they were.
  std::int64_t take_rounds_ahead(std::vector<Lane>& lanes, const HeatPlan& plan, std::optional<std::int32_t> cpu,
                                 std::int64_t first_round) {
    std::vector<Lane> expected = lanes;
    std::vector<Turn> turns;
    std::vector<Contender*> takers;
    Duration planned{};
    std::int64_t round = first_round;
    do {
      std::ranges::shuffle(expected, random_);
      for (Lane& lane : expected) {
        if (!lane.has_work()) continue;
        const Duration wake = turns.empty() ? wake_time() : 0ns;
        Turn& turn = turns.emplace_back(Turn{.runs = least(lane.runs, plan.turn_runs),
                                             .time = least(lane.time, plan.turn_time),
                                             .cpu = cpu,
                                             .wake = wake});
        planned += reserve(lane, turn);
        takers.emplace_back(lane.contender)->order(turn);
      }
    } while (++round != plan.rounds && std::ranges::any_of(expected, &Lane::has_work) && planned < 1s &&
             !schedule_.out_of_time(elapsed() + planned));

    Duration at = elapsed();
    for (std::size_t i = 0; i < turns.size(); ++i) {
      turns[i].at = at;
      const std::int64_t runs = takers[i]->take(turns[i]);
      std::ranges::find(lanes, takers[i], &Lane::contender)->spend(runs, takers[i]->turn_time());
      at += takers[i]->turn_time();
    }
    began_ += std::clamp(elapsed() - at, 0ns, turns.front().wake);  // waking is the link's cost, not the budget's
    return round - first_round;
  }

  // Takes from the lane what a turn may do, so that those ordered after it cannot make too many runs. Returns its time.
  static Duration reserve(Lane& lane, Turn& turn) {
    const Duration pace = std::max(lane.contender->pace(), 1ns);
    if (turn.runs && turn.time) turn.runs = std::min<std::int64_t>(*turn.runs, *turn.time / pace + 1);
    const Duration time = turn.runs ? *turn.runs * pace : std::max(*turn.time, pace);
    lane.spend(turn.runs.value_or(0), time);
    return time;
  }

  // A ratio can be far more certain than either time, so a comparison stops on its ratios.
  std::optional<double> widest_interval() const {
    std::vector<std::optional<double>> widths;
    std::map<const Contender*, bool> has_rival;  // of each baseline
    for (const Contender& contender : contenders_) {
      const Contender* first = baseline(&contender);
      if (first == nullptr) continue;
      const bool rival = &contender != first && contender.active();
      has_rival[first] |= rival;
      if (!rival) continue;
      const auto ratio = ratio_of(*first, contender);
      widths.push_back(ratio ? relative_half_width(*ratio) : std::nullopt);
    }
    for (const auto& [first, compared] : has_rival) {
      if (!compared) widths.push_back(relative_half_width(first->figure()));
    }
    if (widths.empty()) return std::nullopt;
    return std::ranges::min(widths) ? std::ranges::max(widths) : std::nullopt;
  }

  void show_progress() const {
    Standing now = standing_;
    now.elapsed = elapsed();
    const std::string width = now.half_width ? fmt::format(", ±{:.1f}%", 100 * *now.half_width) : "";
    device_.observer().progress(fmt::format("timing in process {}{}", now.heats + 1, width), schedule_.progress(now));
  }

  std::vector<Contender>& contenders_;
  const TimingOptions& options_;
  Device& device_;
  const Machine& machine_;
  std::mt19937_64 random_;
  Schedule schedule_;
  Standing standing_;
  Duration began_ = device_.clock();
  bool split_ = false;
};

Comparison comparison_of(const Estimate& ratio, double margin, std::size_t baseline) {
  Comparison comparison{.ratio = ratio.value,
                        .verdict = verdict_of(ratio, margin),
                        .margin = margin,
                        .baseline = static_cast<std::int64_t>(baseline)};
  if (ratio.interval) std::tie(comparison.low, comparison.high) = std::tie(ratio.interval->low, ratio.interval->high);
  return comparison;
}

}  // namespace

RaceOutcome race(std::vector<Contender>& contenders, const TimingOptions& options, Device& device,
                 const Machine& machine, std::uint64_t seed, std::size_t first_index) {
  Race race(contenders, options, device, machine, seed);
  const Stop stop = race.run();
  for (Contender& contender : contenders) {
    const Contender* baseline = race.baseline(&contender);
    Result& result = contender.job().result;
    if (stop.reason == StopReason::interrupted && contender.active())
      result.fail({ErrorKind::interrupted, "interrupted"});
    contender.finish();
    if (baseline == nullptr || baseline == &contender) continue;
    if (const auto ratio = ratio_of(*baseline, contender)) {
      result.comparison = comparison_of(*ratio, options.margin, first_index + (baseline - contenders.data()));
      result.comparison->of = basis_of(*baseline, contender);
    }
  }
  return {stop, race.warnings(stop)};
}

}  // namespace nndyno

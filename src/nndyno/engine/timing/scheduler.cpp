#include "nndyno/engine/timing/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

namespace nndyno {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostWorkers = 32;
constexpr double kUsableMemory = 0.7;

// What a source has yet to do in this launch.
struct WorkLeft {
  RoundSource* source;
  std::optional<std::int64_t> runs;
  std::optional<Duration> time;

  void spend(std::int64_t runs_made, Duration time_taken) {
    if (runs) *runs -= runs_made;
    if (time) *time -= time_taken;
  }
  bool any() const { return source->active() && runs != 0 && (!time || *time > 0ns); }
};

template <class T>
std::optional<T> least(std::optional<T> a, std::optional<T> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

std::set<std::string> compared_groups(std::span<RoundSource* const> sources) {
  std::set<std::string> seen;
  std::set<std::string> compared;
  for (const RoundSource* one : sources) {
    if (one->active() && !seen.insert(one->group()).second) compared.insert(one->group());
  }
  return compared;
}

bool any_compared(std::span<RoundSource* const> sources) { return !compared_groups(sources).empty(); }

// Its time, with the copies where tensors move.
Estimate own_time(const RoundSource& source) {
  const auto totals = source.moves_tensors() ? source.totals() : std::nullopt;
  if (!totals) return source.figure();
  std::vector<double> times;
  for (const std::vector<double>& rounds : *totals) {
    if (!rounds.empty()) times.push_back(median(rounds));
  }
  return geometric_mean(times);
}

bool has_open_bound(const RoundSource& source) {
  const std::vector<double> bounds = source.awaited().bounds_ns;
  if (bounds.empty() || !source.active() || !source.sound() || source.basis() == Basis::throughput) return false;
  const auto interval = own_time(source).interval;
  return std::ranges::any_of(
      bounds, [&](double bound) { return !interval || (interval->low <= bound && bound <= interval->high); });
}

// An interval that more launches would narrow.
struct Question {
  std::optional<double> half_width;
  bool answered = false;  // though it may be wider than the precision
};

// Absent unless each has an interval.
std::optional<double> widest(const std::vector<Question>& questions) {
  if (questions.empty() || !std::ranges::min(questions, {}, &Question::half_width).half_width) return std::nullopt;
  return std::ranges::max(questions, {}, &Question::half_width).half_width;
}

Budget budget_for(std::span<RoundSource* const> sources) {
  if (std::ranges::any_of(sources, [](const RoundSource* one) { return one->sequence().has_value(); }))
    return kSequenceBudget;
  const bool limited =
      std::ranges::any_of(sources, [](const RoundSource* one) { return one->awaited().margin.has_value(); });
  return limited && any_compared(sources) ? kGateBudget : Budget();
}

class Scheduler {
 public:
  Scheduler(std::span<RoundSource* const> sources, const TimingOptions& options, const SchedulerContext& context)
      : sources_(sources),
        options_(options),
        context_(context),
        random_(context.seed),
        schedule_(options, std::ranges::count_if(sources, &RoundSource::active), any_compared(sources), least_turn(),
                  budget_for(sources)) {}

  ScheduleOutcome run() {
    std::optional<StopReason> reason;
    std::optional<double> reached;
    while (!reason) {
      const Duration start = elapsed();
      launch();
      state_ = {state_.launches + 1, elapsed(), elapsed() - start};
      std::vector<Question> open = questions();
      reached = widest(open);
      const bool any_answered = std::erase_if(open, std::mem_fn(&Question::answered)) > 0;
      state_.half_width = widest(open);
      reason = schedule_.stop_reason(state_);
      if (any_answered && (open.empty() || reason == StopReason::precision)) reason = StopReason::decided;
      if (!reason && limits_are_decided()) reason = StopReason::precision;
      if (std::ranges::none_of(sources_, &RoundSource::active)) reason = StopReason::failed;
      if (context_.meter != nullptr && context_.meter->failed()) reason = StopReason::failed;
      if (context_.observer.interrupted()) reason = StopReason::interrupted;
    }
    return {{*reason, elapsed(), schedule_.precision(), reached}, state_.launches, interleaved_};
  }

 private:
  Duration elapsed() const { return context_.clock() - began_; }

  Duration least_turn() const { return context_.meter != nullptr ? context_.meter->least_turn() : 0ns; }

  // No round is begun that would overrun the time, but a sequence is not cut short for that.
  bool must_end(const std::vector<WorkLeft>& work) const {
    const auto within_sequence = [](const WorkLeft& left) {
      return left.any() && left.source->sequence() && *left.runs % left.source->sequence()->steps != 0;
    };
    if (std::ranges::any_of(work, within_sequence)) return context_.observer.interrupted();
    Duration end = elapsed();
    for (const WorkLeft& left : work) end += left.any() ? left.source->pace() : 0ns;
    return context_.observer.interrupted() || schedule_.out_of_time(end);
  }

  void launch() {
    std::vector<RoundSource*> waiting;
    std::ranges::copy_if(sources_, std::back_inserter(waiting), &RoundSource::active);
    // The first launch keeps the user's order, in which inputs are made and outputs compared.
    if (state_.launches > 0) std::ranges::shuffle(waiting, random_);
    for (std::span<RoundSource*> rest = waiting; !rest.empty();) {
      const Duration start = elapsed();
      const std::span<RoundSource*> started = rest.first(start_those_that_fit(rest));
      rest = rest.subspan(started.size());
      interleaved_ &= rest.empty();
      time_started(started, elapsed() - start);
      for (RoundSource* source : started) source->stop();
    }
    first_sample_ += sample_runs_.value_or(0);
  }

  std::size_t start_those_that_fit(std::span<RoundSource*> waiting) {
    auto free = static_cast<std::int64_t>(static_cast<double>(context_.available_bytes) * kUsableMemory);
    std::size_t count = 0;
    for (; count < std::min(waiting.size(), kMostWorkers) && (count == 0 || waiting[count]->memory_needed() <= free);
         ++count) {
      show_progress();
      waiting[count]->start(schedule_.warmup());
      if (waiting[count]->active()) free -= waiting[count]->memory_needed();
    }
    return count;
  }

  // Cores differ, and so do their neighbours. Single-threaded sources all take the one that the system chose for one of
  // them.
  static std::optional<std::int32_t> shared_cpu(const std::vector<WorkLeft>& work) {
    const auto single = [](const WorkLeft& left) { return left.source->only_cpu().has_value(); };
    return work.size() > 1 && std::ranges::all_of(work, single) ? work.front().source->only_cpu() : std::nullopt;
  }

  void time_started(std::span<RoundSource*> started, Duration setup) {
    std::vector<WorkLeft> work;
    std::vector<Duration> paces;
    std::optional<LongTurns> long_turns;
    SampleSet samples;
    std::vector<Sequence> sequences;
    for (RoundSource* source : started) {
      if (!source->active()) continue;
      work.push_back({source});
      paces.push_back(source->pace());
      if (const auto sequence = source->sequence()) sequences.push_back(*sequence);
      long_turns = std::max(long_turns, source->long_turns());
      if (source->samples().count > samples.count) samples = source->samples();
    }
    if (work.empty()) return;
    const LaunchPlan plan =
        !sequences.empty() ? schedule_.plan_sequences(state_.launches, setup, paces, sequences, least_turn())
        : long_turns ? schedule_.plan_long_turns({state_.launches, elapsed()}, setup, std::ssize(work), *long_turns)
        : samples.count > 1 ? schedule_.plan_samples(state_.launches, setup, paces, samples)
                            : schedule_.plan(state_.launches, setup, paces);
    sample_runs_ = samples.count > 1 ? plan.runs : std::nullopt;
    const auto cpu = shared_cpu(work);
    for (WorkLeft& left : work) left = {left.source, plan.runs, plan.time};
    if (context_.meter != nullptr) return take_metered_round(work, plan, cpu);
    for (std::int64_t round = 0; round != plan.rounds && std::ranges::any_of(work, &WorkLeft::any);) {
      if (round > 0 && must_end(work)) return;
      round += long_turns            ? take_long_round(work, plan)
               : context_.round_trip ? take_rounds_ahead(work, plan, cpu, round)
                                     : take_round(work, plan, cpu);
      show_progress();
    }
  }

  std::optional<std::int64_t> next_sample(const WorkLeft& left) const {
    return sample_runs_ ? std::optional(first_sample_ + *sample_runs_ - *left.runs) : std::nullopt;
  }

  Duration wake_time() const { return std::min<Duration>(2 * context_.round_trip.value_or(0ns), 100ms); }

  void take_metered_round(std::vector<WorkLeft>& work, const LaunchPlan& plan, std::optional<std::int32_t> cpu) {
    TurnMeter& meter = *context_.meter;
    const Duration shortest = meter.least_turn();
    std::ranges::shuffle(work, random_);
    meter.begin_turns();
    std::optional<Duration> length = plan.time || plan.runs ? plan.time : plan.turn_time;
    if (options_.max_time && !sample_runs_)
      length = least<Duration>(length, (*options_.max_time - elapsed()) / std::ssize(work));
    if (length) length = std::max(*length, shortest);
    for (const WorkLeft& left : work) {
      RoundSource& source = *left.source;
      Turn turn{.runs = plan.runs, .time = length, .cpu = cpu, .first_sample = next_sample(left), .metered = true};
      // All must run the same samples, so one that is through them too soon goes through them again.
      const bool repeats = sample_runs_ && !options_.iterations;
      if (repeats && *turn.runs % source.samples().count == 0)
        *turn.runs *= shortest / std::max(*turn.runs * source.pace(), 1ns) + 1;
      std::int64_t runs = 0;
      Duration time{};
      do {
        turn.at = elapsed();
        runs += source.take(turn);
        time += source.turn_time();
      } while (repeats && time < shortest && source.active());
      meter.end_turn(source, state_.launches, runs, time);
      show_progress();
    }
  }

  // Each of these three returns how many rounds it took.
  std::int64_t take_round(std::vector<WorkLeft>& work, const LaunchPlan& plan, std::optional<std::int32_t> cpu) {
    std::ranges::shuffle(work, random_);
    for (WorkLeft& left : work) {
      if (!left.any()) continue;
      const Duration start = elapsed();
      const std::int64_t runs = left.source->take(
          {least(left.runs, plan.turn_runs), least(left.time, plan.turn_time), cpu, start, {}, next_sample(left)});
      left.spend(runs, elapsed() - start);
    }
    return 1;
  }

  // A far device is woken for each of these turns, and none is ordered ahead.
  std::int64_t take_long_round(std::vector<WorkLeft>& work, const LaunchPlan& plan) {
    std::ranges::shuffle(work, random_);
    for (WorkLeft& left : work) {
      if (!left.any()) continue;
      const std::int64_t runs = left.source->take(
          {.runs = left.runs, .time = least(left.time, plan.turn_time), .at = elapsed(), .wake = wake_time()});
      left.spend(runs, left.source->turn_time());
      show_progress();
    }
    return 1;
  }

  // Orders about a second of rounds before it takes any. A far device that waited for us after each turn would be idle
  // for most of the time, and slow its cores down.
  std::int64_t take_rounds_ahead(std::vector<WorkLeft>& work, const LaunchPlan& plan, std::optional<std::int32_t> cpu,
                                 std::int64_t first_round) {
    std::vector<WorkLeft> expected = work;
    std::vector<Turn> turns;
    std::vector<RoundSource*> takers;
    Duration planned{};
    std::int64_t round = first_round;
    do {
      std::ranges::shuffle(expected, random_);
      for (WorkLeft& left : expected) {
        if (!left.any()) continue;
        const Duration wake = turns.empty() ? wake_time() : 0ns;
        Turn& turn = turns.emplace_back(Turn{.runs = least(left.runs, plan.turn_runs),
                                             .time = least(left.time, plan.turn_time),
                                             .cpu = cpu,
                                             .wake = wake,
                                             .first_sample = next_sample(left)});
        planned += reserve(left, turn);
        takers.emplace_back(left.source)->order(turn);
      }
    } while (++round != plan.rounds && std::ranges::any_of(expected, &WorkLeft::any) && planned < 1s &&
             !schedule_.out_of_time(elapsed() + planned));

    Duration at = elapsed();
    for (std::size_t i = 0; i < turns.size(); ++i) {
      turns[i].at = at;
      const std::int64_t runs = takers[i]->take(turns[i]);
      std::ranges::find(work, takers[i], &WorkLeft::source)->spend(runs, takers[i]->turn_time());
      at += takers[i]->turn_time();
    }
    began_ += std::clamp(elapsed() - at, 0ns, turns.front().wake);  // waking is the link's cost, not the budget's
    return round - first_round;
  }

  // Takes what a turn may do from the work, so that those ordered after it cannot make too many runs. Returns its time.
  static Duration reserve(WorkLeft& left, Turn& turn) {
    const Duration pace = std::max(left.source->pace(), 1ns);
    if (turn.runs && turn.time) turn.runs = std::min<std::int64_t>(*turn.runs, *turn.time / pace + 1);
    const Duration time = turn.runs ? *turn.runs * pace : std::max(*turn.time, pace);
    left.spend(turn.runs.value_or(0), time);
    return time;
  }

  // A ratio can be far more certain than either time, so a comparison stops on its ratios.
  std::vector<Question> questions() const {
    const bool early = may_stop_early();
    std::vector<Question> all;
    const auto add = [&](const std::optional<Estimate>& estimate, bool enough) {
      const auto width = estimate ? relative_half_width(*estimate) : std::nullopt;
      all.push_back({width, early && enough && width});
    };
    const auto add_ratio = [&](const std::optional<Estimate>& ratio) {
      add(ratio, ratio && is_clear(*ratio, state_.launches, options_.margin));
    };
    std::map<const RoundSource*, bool> has_rival;  // of each baseline
    for (const RoundSource* source : sources_) {
      if (has_open_bound(*source)) add(own_time(*source), false);
      const RoundSource* first = baseline_of(sources_, source);
      if (first == nullptr) continue;
      const bool rival = source != first && source->active();
      has_rival[first] |= rival;
      if (!rival) continue;
      add_ratio(ratio_of(*first, *source));
      if (context_.meter != nullptr) add_ratio(context_.meter->ratio(*first, *source));
    }
    for (const auto& [first, compared] : has_rival) {
      if (compared) continue;
      const bool left_alone = compared_at_first_.contains(first->group());  // the question was the comparison
      add(first->figure(), left_alone);
      if (context_.meter != nullptr) add(context_.meter->figure(*first), left_alone);
    }
    return all;
  }

  // Not if the user has said how far to go, a gate waits, or some samples have yet to be timed.
  bool may_stop_early() const {
    return !options_.fixed_work() && !options_.precision && std::ranges::none_of(sources_, [&](const RoundSource* one) {
      return one->awaited().any || (one->active() && one->samples().count > std::max<std::int64_t>(first_sample_, 1));
    });
  }

  // At a higher confidence than the gate's own, since this looks after every launch.
  bool limits_are_decided() const {
    constexpr std::int64_t kLeastLaunches = 5;
    if (options_.fixed_work() || options_.precision || context_.meter != nullptr || state_.launches < kLeastLaunches)
      return false;
    if (std::ranges::any_of(sources_, [](const RoundSource* one) { return has_open_bound(*one); })) return false;
    std::vector<const RoundSource*> judged;
    std::ranges::copy_if(sources_, std::back_inserter(judged), [&](const RoundSource* one) {
      return one->awaited().margin && one->active() && one->sound() && baseline_of(sources_, one) != one;
    });
    const auto freedom = static_cast<double>(state_.launches - 1);
    return !judged.empty() && std::ranges::all_of(judged, [&](const RoundSource* one) {
      const auto ratio = ratio_of(*baseline_of(sources_, one), *one);
      if (!ratio || !ratio->interval) return false;
      const double wider = t_factor(freedom, 1 - 0.01 / static_cast<double>(judged.size())) / t_factor(freedom);
      return std::abs(std::log(ratio->value / (1 + *one->awaited().margin))) >
             wider * std::log(ratio->interval->high / ratio->value);
    });
  }

  void show_progress() const {
    TimingState now = state_;
    now.elapsed = elapsed();
    const std::string width = now.half_width ? fmt::format(", ±{:.1f}%", 100 * *now.half_width) : "";
    context_.observer.progress(fmt::format("timing in process {}{}", now.launches + 1, width), schedule_.progress(now));
  }

  std::span<RoundSource* const> sources_;
  const TimingOptions& options_;
  const SchedulerContext& context_;
  std::mt19937_64 random_;
  Schedule schedule_;
  TimingState state_;
  Duration began_ = context_.clock();
  std::set<std::string> compared_at_first_ = compared_groups(sources_);
  bool interleaved_ = true;
  std::int64_t first_sample_ = 0;            // of this launch
  std::optional<std::int64_t> sample_runs_;  // how many each source makes in it, if they go through samples
};

}  // namespace

ScheduleOutcome take_turns(std::span<RoundSource* const> sources, const TimingOptions& options,
                           const SchedulerContext& context) {
  return Scheduler(sources, options, context).run();
}

const RoundSource* baseline_of(std::span<RoundSource* const> sources, const RoundSource* member) {
  const auto found = std::ranges::find_if(sources, [&](const RoundSource* one) {
    return (member == nullptr || member->group() == one->group()) && one->sound();
  });
  return found == sources.end() ? nullptr : *found;
}

bool compares_totals(const RoundSource& baseline, const RoundSource& other) {
  return (baseline.moves_tensors() || other.moves_tensors()) && baseline.totals() && other.totals();
}

std::optional<Estimate> ratio_of(const RoundSource& baseline, const RoundSource& other) {
  if (compares_totals(baseline, other)) return paired_ratio(*baseline.totals(), *other.totals());
  const Basis basis = basis_of(baseline, other);
  return paired_ratio(baseline.rounds(basis), other.rounds(basis));
}

}  // namespace nndyno

#include "nndyno/measure/tune/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/nanoseconds.h"
#include "nndyno/core/wording.h"
#include "nndyno/limits/judge.h"
#include "nndyno/measure/tune/goal.h"
#include "nndyno/measure/tune/parts.h"
#include "nndyno/measure/tune/quality.h"
#include "nndyno/result/outcome.h"

namespace nndyno {
namespace {

using Indices = std::vector<std::size_t>;

constexpr std::size_t kLargestHeat = 8;
constexpr std::int64_t kMostRaces = 6;
constexpr std::int64_t kFewestConfirmations = 3;
constexpr std::int64_t kConfirmations = 6;

// How far behind the leader a candidate may be, for this change to be worth trying on it.
constexpr double kReachOfThreads = 2.5;
constexpr double kReachOfSettings = 1.25;
constexpr double kGain = 0.97;             // by which a setting earns another beside it
constexpr double kPriceOfASetting = 1.01;  // so that none is recommended for a gain that is only luck

Indices at_most(std::size_t most, Indices all) {
  all.resize(std::min(all.size(), most));
  return all;
}

class Search {
 public:
  Search(Candidates& all, SearchOutcome& outcome, const TuneOptions& options, Trials& trials)
      : all_(all),
        found_(outcome),
        race_(outcome.race),
        options_(options),
        goal_(options.sustain ? Goal::latency : *options.goal),
        trials_(trials) {
    for (Limit& limit : limits_of(limit_flags_of(options)))
      (limit.on_quality() ? quality_limits_ : cost_limits_).push_back(std::move(limit));
  }

  void run() {
    start_with_reference();
    do {
      while (try_new(kReachOfThreads) || check_promising() || mend() || grow() || try_new(INFINITY) || race_again()) {
      }
    } while (leader() && !options_.sustain && !any_named_untried() && !confirm(*leader()));
    if (options_.sustain) sustain_contenders();
    found_.cannot_tell = open_question();
    if (found_.cannot_tell) found_.choice.reset();
  }

 private:
  // No choice could then stand, so none is worth confirming.
  bool any_named_untried() const {
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].plain() && all_[i].works() && !all_[i].timed() && maybe_accurate(i)) return true;
    }
    return false;
  }

  // Those that have been timed, the best first.
  Indices ranked(const std::function<bool(std::size_t)>& wanted) const {
    Indices indices;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].timed() && wanted(i)) indices.push_back(i);
    }
    std::ranges::sort(indices, {}, [&](std::size_t i) { return race_.cost(i) * price(i) * doubt(i); });
    return indices;
  }

  std::optional<std::size_t> best_of(const std::function<bool(std::size_t)>& wanted) const {
    const Indices all = ranked(wanted);
    return all.empty() ? std::nullopt : std::optional(all.front());
  }

  double price(std::size_t i) const { return std::pow(kPriceOfASetting, all_[i].settings); }
  // Most settings change nothing, and of several such, one will seem to gain about this much.
  double doubt(std::size_t i) const {
    constexpr double kErrors = 1.25;
    return all_[i].settings > 0 ? std::exp(kErrors * race_.noise(i)) : 1;
  }
  bool checked(std::size_t i) const { return all_.quality_of(i) != nullptr; }
  bool maybe_accurate(std::size_t i) const { return !checked(i) || all_.quality_of(i)->status == Status::ok; }
  bool qualifies(std::size_t i) const { return checked(i) && maybe_accurate(i) && !all_[i].rejection; }
  std::optional<std::size_t> leader() const {
    return best_of([&](std::size_t i) { return qualifies(i); });
  }
  // It runs in each heat of new candidates, and so ties them to the others.
  std::optional<std::size_t> anchor() const {
    return leader() ? leader() : best_of([](std::size_t) { return true; });
  }
  Candidate& reference() { return all_[found_.reference]; }

  bool within(std::size_t i, double reach) const {
    const auto best = leader();
    return !best || race_.cost(i) <= reach * race_.cost(*best);
  }

  // A single launch is far off more often than a normal curve has it, above all if one of its threads lacked a core.
  double bad_luck(std::size_t i, std::size_t best) const {
    constexpr double kOfAny = 1.05;
    constexpr double kOfMoreThreads = 1.5;
    if (race_.heats(i) > 1) return 1;
    return all_[i].job.target.threads > all_[best].job.target.threads ? kOfMoreThreads : kOfAny;
  }

  // Those that may yet beat the leader by this factor.
  Indices rivals_of(std::size_t best, double factor) const {
    const auto hope = [&](std::size_t i) {
      return race_.ratio(i, best).interval->low * price(i) / price(best) / bad_luck(i, best);
    };
    Indices rivals = ranked([&](std::size_t i) { return i != best && qualifies(i) && hope(i) < factor; });
    std::ranges::stable_sort(rivals, {}, [&](std::size_t i) { return race_.cost(i) * price(i); });
    return rivals;
  }

  Duration time_left() const {
    return options_.max_time ? *options_.max_time - (trials_.clock() - began_) : Duration::max();
  }
  Duration check_time(std::size_t i) const { return all_[i].timed() ? trials_.check_time(all_[i].job) : Duration(); }

  Duration least_confirm_time(std::size_t i) const {
    return trials_.confirm_time(jobs_of({i, all_[found_.reference].timed() ? found_.reference : i}),
                                kFewestConfirmations);
  }

  // A timed one that should cost about as much. Absent for a model or a runtime that is new.
  std::optional<std::size_t> like(std::size_t i) const {
    if (all_[i].timed()) return i;
    if (all_[i].parent && all_[*all_[i].parent].timed()) return all_[i].parent;
    return best_of([&](std::size_t other) {
      return all_[other].job.model == all_[i].job.model && all_[other].job.target.runtime == all_[i].job.target.runtime;
    });
  }

  // The first few that fit before the time that checking and confirming need.
  Indices fitting(const Indices& field, std::size_t most) {
    const Duration checks = check_time(found_.reference) + check_time(field.front());
    Duration left = time_left() - (reference().quality ? 1 : 3) * checks - least_confirm_time(field.front());
    Indices taken;
    for (const std::size_t i : field) {
      if (taken.size() == most) break;
      const Duration time = trials_.launch_time(all_[like(i).value_or(field.front())].job);
      // No choice stands without those that the user named, so they may take the time that was set aside.
      const bool fits = taken.empty() || time <= left || (all_[i].plain() && !all_[i].timed() && time <= time_left());
      found_.out_of_time |= !fits;
      if (!fits) continue;
      taken.push_back(i);
      left -= time;
    }
    return taken;
  }

  std::vector<Job> jobs_of(const Indices& indices) const {
    std::vector<Job> jobs;
    for (const std::size_t i : indices) jobs.push_back(all_[i].job);
    return jobs;
  }

  // The first model, on the first of its plain targets that runs it.
  void start_with_reference() {
    for (std::size_t i = 0; i < all_.size() && all_[i].job.model == all_[0].job.model && all_[i].settings == 0; ++i) {
      found_.reference = plain_reference_ = i;
      heat({i});
      if (!all_[i].timed()) continue;
      const std::size_t exact = all_.for_quality(i);
      if (exact == i) return;
      heat({i, exact});
      if (!all_[exact].timed()) throw_for_reference(all_[exact].job.result);
      found_.reference = exact;
      return;
    }
    throw_for_reference(all_[0].job.result);
  }

  [[noreturn]] static void throw_for_reference(const Result& result) {
    throw Error(result.fault ? result.fault->kind : ErrorKind::failed,
                fmt::format("the reference, {} on {}: {}", result.name, result.target, result.reason.value_or("")));
  }

  void heat(const Indices& indices) {
    Document document = trials_.heat(reference().job, jobs_of(indices));
    take_timings(indices, document, false);
    Race::Heat costs;
    const auto first = std::ranges::find_if(indices, [&](std::size_t i) { return all_[i].timed(); });
    for (const std::size_t i : indices) {
      if (all_[i].timed()) costs[i] = ratio_of(i, *first).value;
    }
    race_.add(costs);
  }

  Estimate ratio_of(std::size_t i, std::size_t other) const {
    return cost_ratio(all_[i].job.result, all_[other].job.result, goal_);
  }

  void take_timings(const Indices& indices, Document& document, bool confirmed) {
    for (Result& result : document.results) {
      if (confirmed) break;
      std::erase_if(result.warnings, [](const Warning& warning) {  // a heat is brief by design
        return warning.is(Doubt::untimed_samples) || warning.is(Doubt::unsettled) || warning.is(Doubt::few_requests);
      });
    }
    const auto crowds = [](const Warning& warning) { return warning.is(Doubt::crowded_cores); };
    for (std::size_t place = 0; place < indices.size(); ++place)  // it can still be ranked against its like
      all_[indices[place]].crowded = std::erase_if(document.results[place].warnings, crowds) > 0;
    const auto anchor = std::ranges::find_if(document.results,
                                             [](const Result& any) { return any.status == Status::ok && any.latency; });
    for (std::size_t place = 0; place < indices.size(); ++place) {
      Candidate& candidate = all_[indices[place]];
      candidate.job.result = document.results[place];
      candidate.confirmed = confirmed;
      if (candidate.timed()) judge_costs(candidate, {&document, &document.results[place]}, {&document, &*anchor});
    }
  }

  void judge_costs(Candidate& candidate, Measured ours, Measured anchor) const {
    constexpr double kNear = 1.3;  // a heat is too short to turn down what is this near a limit on time
    const double latency = figure_of(*ours.result, Goal::latency).value;
    candidate.least_latency_ns = std::min(latency, candidate.least_latency_ns.value_or(latency));
    if (const auto doubt = doubt_on_comparison(figure_for(goal_), ours, anchor, Stake::verdict))
      std::tie(candidate.rejection, candidate.unjudged) = std::pair("it cannot be ranked: " + doubt->text, true);
    for (const Warning& warning : ours.result->warnings) {
      if (warning.is(Doubt::fp16_unused) || warning.is(Doubt::software_device)) candidate.rejection = warning.message;
    }
    candidate.cost_checks = check_limits(cost_limits_, ours);
    for (std::size_t i = 0; i < cost_limits_.size(); ++i) {
      const Limit& limit = cost_limits_[i];
      const LimitCheck& check = candidate.cost_checks[i];
      const Aspect aspect = limit.figure->aspect();
      const bool noisy = aspect == Aspect::time || aspect == Aspect::energy;
      if (noisy && !check.doubt &&
          (!check.value || limit.allows(*check.value / kNear) || limit.allows(*check.value * kNear)))
        candidate.limits_in_reach.insert(limit.text);
      if (check.ruling == Ruling::kept) continue;
      if (!candidate.confirmed && !check.doubt && candidate.limits_in_reach.contains(limit.text)) continue;
      candidate.rejection = check.why;
      candidate.unjudged = check.ruling == Ruling::cannot_tell;
      candidate.over_memory |= aspect == Aspect::memory && check.ruling == Ruling::broken;
      if (!candidate.unjudged) break;
    }
  }

  std::string too_slow(double latency_ns) const {
    return fmt::format("it would take about {:.3g} ms, more than the {:g} ms of --max-latency", latency_ns / 1e6,
                       in_nanoseconds(*options_.max_latency) / 1e6);
  }

  // Each of the next five steps says whether it found anything to do. With little time, this one keeps to those that
  // are like one within reach.
  bool try_new(double reach) {
    if (!anchor()) return false;
    Indices field;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (!all_[i].works() || all_[i].timed() || !maybe_accurate(i)) continue;
      if (!options_.max_time || !like(i) || race_.cost(*like(i)) <= reach * race_.cost(*anchor())) field.push_back(i);
    }
    // The most promising first, should time run out. What is like nothing else may be anything.
    std::ranges::stable_sort(field, {}, [&](std::size_t i) { return like(i) ? race_.cost(*like(i)) : 0; });
    // With little time, those are tried alone, to learn which of the others are worth it.
    if (options_.max_time && !field.empty() && !like(field.front()))
      std::erase_if(field, [&](std::size_t i) { return all_[i].settings > 0; });
    field.insert(field.begin(), *anchor());
    field = fitting(field, kLargestHeat);
    if (field.size() > 1) heat(field);
    return field.size() > 1;
  }

  bool check_promising() {
    Indices roots;
    const auto add_root_of = [&](std::size_t i) {
      const std::size_t root = all_[all_[i].root].timed() ? all_[i].root : i;
      if (std::ranges::count(roots, root) == 0) roots.push_back(root);
    };
    const Indices unchecked = ranked([&](std::size_t i) { return !checked(i); });
    // The first time, each model's best, so that every variant gets its figure.
    for (const std::size_t i : reference().quality ? Indices() : unchecked) {
      if (std::ranges::none_of(roots, [&](std::size_t other) { return all_[other].job.model == all_[i].job.model; }))
        add_root_of(i);
    }
    for (const std::size_t i : unchecked) {
      if (roots.size() < kLargestHeat / 2 && !all_[i].rejection && within(i, kReachOfSettings)) add_root_of(i);
    }
    if (options_.max_time && !roots.empty()) {
      Duration needed = check_time(found_.reference) + least_confirm_time(roots.front());
      const auto late =
          std::ranges::find_if(roots, [&](std::size_t i) { return (needed += check_time(i)) > time_left(); });
      found_.out_of_time |= late != roots.end();
      const bool decisive =
          !leader() || (all_[roots.front()].plain() && within(roots.front(), 1) && time_left() > Duration());
      roots.erase(late == roots.begin() && decisive ? late + 1 : late, roots.end());
    }
    if (!roots.empty()) check(roots);
    return !roots.empty();
  }

  void check(Indices indices) {
    std::erase(indices, found_.reference);
    indices.insert(indices.begin(), indices.empty() ? 2 : 1, found_.reference);  // alone, it is held against itself
    Document document = trials_.check(jobs_of(indices));
    const Result& theirs = document.results.front();
    if (theirs.fault || !theirs.evaluation) throw_for_reference(theirs);
    rule_on_quality(document, mapped(indices, [&](std::size_t i) -> const Candidate* { return &all_[i]; }),
                    quality_limits_);
    for (std::size_t place = indices.size(); place-- > 0;) {
      Candidate& candidate = all_[indices[place]];
      const Result& result = candidate.quality.emplace(std::move(document.results[place]));
      Result& timed = candidate.job.result;
      if (result.fault)
        std::tie(timed.status, timed.reason, timed.fault) = std::tie(result.status, result.reason, result.fault);
    }
    std::erase_if(document.warnings, [](const Warning& warning) { return warning.is(Doubt::busy_machine); });
    std::ranges::move(document.warnings, std::back_inserter(found_.warnings));
  }

  std::optional<double> error_to_keep_of(std::size_t i) const {
    return error_to_keep(*all_.quality_of(i), *all_.quality_of(found_.reference), quality_limits_);
  }

  // How much of the way to the float model's cost it can go, and stay ahead of the leader.
  double room_of(std::size_t i) const {
    const auto twin = best_of([&](std::size_t other) {
      return all_[other].job.model == all_[found_.reference].job.model && all_[other].job.target == all_[i].job.target;
    });
    if (!leader() || !twin) return 1;
    if (race_.cost(*twin) <= race_.cost(i) || !maybe_accurate(*twin)) return 0;
    return std::min((race_.cost(*leader()) - race_.cost(i)) / (race_.cost(*twin) - race_.cost(i)), 1.0);
  }

  // Returns layers to float in the fastest copy that misses a limit on quality, and tries that wherever it was ahead.
  bool mend() {
    constexpr double kWorthMending = 0.95;
    Indices roots = ranked([&](std::size_t i) {
      const Candidate& candidate = all_[i];
      return candidate.made() && !candidate.mended && !candidate.parent && !candidate.rejection && !maybe_accurate(i) &&
             within(i, kWorthMending) && error_to_keep_of(i) && room_of(i) > 0;
    });
    if (roots.empty()) return false;
    const std::size_t first = roots.front();
    const ModelPtr model = all_[first].job.model;
    std::erase_if(roots, [&](std::size_t i) { return all_[i].job.model != model; });
    for (std::size_t i = 0; i < all_.size(); ++i) all_[i].mended |= all_[i].job.model == model;
    if (2 * (trials_.launch_time(all_[first].job) + check_time(found_.reference)) + least_confirm_time(first) >
        time_left()) {
      found_.out_of_time = true;
      return true;
    }
    const double room = std::ranges::max(mapped(roots, [&](std::size_t i) { return room_of(i); }));
    const ModelPtr mixed = trials_.with_float_layers(reference().job, *model, *error_to_keep_of(first), room);
    for (const std::size_t i : mixed ? roots : Indices())
      all_.add_root({mixed, all_[i].job.target, all_[i].job.result}, all_[i].settings, all_[i].any_threads);
    return true;
  }

  bool earns_more_settings(std::size_t i, bool in_memory) const {
    const Candidate& candidate = all_[i];
    if (!candidate.parent || candidate.settings == all_[*candidate.parent].settings) return true;  // it adds none
    if (!all_[*candidate.parent].timed()) return false;
    if (!in_memory) return race_.ratio(i, *candidate.parent).value < kGain && i == leader();
    const Figure& peak = figure_for(Goal::memory);
    return peak.of(candidate.job.result) < kGain * peak.of(all_[*candidate.parent].job.result).value_or(0);
  }

  // Threads come first, since they change more, and so decide which candidates get settings.
  bool grow() {
    constexpr std::size_t kMostParents = 3;
    const std::size_t before = all_.size();
    mix_parts(all_, found_.reference, ranked([&](std::size_t i) { return maybe_accurate(i); }));
    if (all_.size() > before) return true;
    for (std::size_t i = 0; i < before; ++i) {
      const bool promising = all_[i].timed() && maybe_accurate(i) && within(i, kReachOfThreads);
      if (promising || all_[i].job.result.status == Status::crashed) all_.vary_threads(i);
    }
    if (all_.size() > before) return true;
    const auto parents = [&](bool too_large) {
      return at_most(too_large ? 2 * kMostParents : kMostParents, ranked([&](std::size_t i) {
                       return (too_large ? all_[i].over_memory && maybe_accurate(i) : qualifies(i)) &&
                              within(i, kReachOfSettings) && earns_more_settings(i, too_large);
                     }));
    };
    const Aim aim = goal_ == Goal::memory ? Aim::memory : goal_ == Goal::first_answer ? Aim::start : Aim::speed;
    for (const std::size_t i : parents(false)) all_.vary_settings(i, aim);
    for (const std::size_t i : parents(true)) all_.vary_settings(i, Aim::memory);
    return all_.size() > before;
  }

  // The field narrows from one race to the next.
  bool race_again() {
    constexpr double kWorthFinding = 0.985;
    const auto best = leader();
    if (!best || races_ == kMostRaces || options_.sustain) return false;
    Indices field = rivals_of(*best, kWorthFinding);
    field.insert(field.begin(), *best);
    field = fitting(field, kLargestHeat - races_);
    if (field.size() < 2) return false;
    ++races_;
    heat(field);
    return true;
  }

  bool passes_itself(std::size_t i) {
    if (all_[i].timed() && !all_[i].rejection && maybe_accurate(i) && !all_[i].quality) check({i});
    return all_[i].timed() && qualifies(i);
  }

  // The best that qualifies with the same model, accelerator and threads, and fewer settings than this.
  std::optional<std::size_t> plainer(std::size_t i, int settings) const {
    const auto place = [&](std::size_t any) {
      const Job& job = all_[any].job;
      return std::tie(job.model, job.target.runtime, job.target.accelerator, job.target.threads);
    };
    return best_of([&](std::size_t other) {
      return all_[other].settings < settings && place(other) == place(i) && qualifies(other);
    });
  }

  // By the final launches. The search's own figures favour whichever setting was luckiest.
  bool gains_on(std::size_t i, std::size_t plain) const {
    const Estimate ratio = ratio_of(i, plain);
    return ratio.value < kGain || (ratio.interval && ratio.interval->high < 1);
  }

  // Returns whether it stood, or gave way to a rival that did.
  bool confirm(std::size_t best) {
    if (!passes_itself(best)) return false;
    const std::size_t baseline = all_.as_today(plain_reference_, all_[best].job.target.threads);
    if (all_[baseline].works() && !all_[baseline].timed()) heat({best, baseline});
    if (!all_[best].timed()) return false;
    Indices field = at_most(2, rivals_of(best, 1));
    Indices plainers;  // each setting must earn its place
    for (auto plain = plainer(best, all_[best].settings); plain; plain = plainer(best, all_[*plain].settings))
      plainers.push_back(*plain);
    std::erase_if(field, [&](std::size_t i) { return std::ranges::count(plainers, i) > 0; });
    field.insert(field.begin(), plainers.rbegin(), plainers.rend());
    std::erase(field, baseline);
    field.insert(field.begin(), best);
    if (all_[baseline].timed() && baseline != best) field.insert(field.begin() + 1, baseline);
    std::int64_t launches = kConfirmations;
    const auto late = [&] { return trials_.confirm_time(jobs_of(field), launches) > time_left(); };
    while (late() && launches > kFewestConfirmations + 1) --launches;
    while (late() && field.size() > 2) field.pop_back();
    time_again(field, late() ? kFewestConfirmations : launches);
    if (!all_[best].timed() || all_[best].rejection) return false;

    std::size_t choice = best;
    for (const std::size_t i : field) {
      const auto interval = all_[i].timed() ? ratio_of(i, choice).interval : std::nullopt;
      if (interval && interval->high * price(i) < price(choice) && passes_itself(i)) choice = i;
    }
    for (const std::size_t plain : choice == best ? plainers : Indices()) {
      if (all_[plain].confirmed && all_[plain].timed() && !gains_on(choice, plain) && passes_itself(plain))
        choice = plain;
    }
    found_.choice = choice;
    if (all_[baseline].timed()) found_.baseline = baseline;
    return true;
  }

  void time_again(const Indices& field, std::int64_t launches) {
    const Candidate& best = all_[field.front()];
    const double searched_ns = *best.least_latency_ns;
    Document document = trials_.confirm(reference().job, jobs_of(field), launches);
    for (std::size_t i = 0; i < all_.size(); ++i) all_[i].confirmed = false;
    take_timings(field, document, true);
    std::erase_if(document.warnings, [](const Warning& warning) { return warning.is(Doubt::unknown_precision); });
    std::ranges::move(document.warnings, std::back_inserter(found_.warnings));

    // If it is too slow after all, so are those that were slower.
    const double latency_ns = best.timed() ? figure_of(best.job.result, Goal::latency).value : 0;
    if (!options_.max_latency || latency_ns <= in_nanoseconds(*options_.max_latency)) return;
    for (const std::size_t i : ranked([&](std::size_t any) { return !all_[any].confirmed && !all_[any].rejection; })) {
      if (all_[i].least_latency_ns >= searched_ns)
        all_[i].rejection = too_slow(latency_ns * *all_[i].least_latency_ns / searched_ns);
    }
  }

  double settled_cost(std::size_t i) const { return figure_of(all_[i].job.result, Goal::sustained).value; }

  // Heat only slows a run, so one that starts well behind the best settled speed cannot end ahead of it.
  bool could_outlast_choice(std::size_t i) const {
    if (!found_.choice) return true;
    if (all_[i].confirmed && !has_doubt(all_[i].job.result.warnings, Doubt::warm_start))
      return settled_cost(i) < settled_cost(*found_.choice);
    return *all_[i].least_latency_ns <= kReachOfSettings * settled_cost(*found_.choice);
  }

  // The heats have only put them in order. Each that could still be best gets a long run.
  void sustain_contenders() {
    for (const std::size_t i : ranked([&](std::size_t any) { return !all_[any].rejection && maybe_accurate(any); })) {
      Candidate& candidate = all_[i];
      const auto plain = plainer(i, candidate.settings);
      if (!could_outlast_choice(i)) {
        candidate.spared = {Standing::behind, "it starts slower than another ends"};
      } else if (plain && race_.ratio(i, *plain).value >= kGain) {
        candidate.spared = {Standing::untried, "its settings gain nothing at the start, so it got no long run"};
      } else if (time_left() < *options_.sustain) {
        found_.out_of_time = candidate.unjudged = true;
        candidate.rejection = "--max-time ended before its long run; raise that, or lower --sustain";
      } else if (passes_itself(i)) {
        Document document = trials_.sustain(reference().job, candidate.job);
        take_timings({i}, document, true);
        std::ranges::move(document.warnings, std::back_inserter(found_.warnings));
        if (!candidate.timed() || candidate.rejection) continue;
        if (!found_.choice || settled_cost(i) * price(i) < settled_cost(*found_.choice) * price(*found_.choice))
          found_.choice = i;
      }
    }
    const std::size_t today =
        found_.choice ? all_.as_today(plain_reference_, all_[*found_.choice].job.target.threads) : plain_reference_;
    if (all_[today].confirmed && all_[today].timed() && !all_[today].unjudged) found_.baseline = today;
  }

  // Why this candidate could yet be the right choice, for all that is known.
  std::optional<std::string> unknown_of(std::size_t i) const {
    const Candidate& candidate = all_[i];
    const Result* quality = all_.quality_of(i);
    if (!candidate.works() && !failed_by_itself(candidate.job.result) &&
        !best_of([&](std::size_t other) { return all_[other].job.model == candidate.job.model; }))
      return candidate.job.result.reason;
    if (!candidate.works() || (quality != nullptr && quality->status != Status::ok && !quality->cannot_tell()))
      return std::nullopt;
    if (!candidate.timed()) return "--max-time ended before it was tried; raise that, or name fewer models and targets";
    if (candidate.unjudged) return candidate.rejection;
    const auto best = found_.choice || !any_named_untried() ? found_.choice : leader();
    const bool behind = best && race_.cost(i) * kPriceOfASetting >= race_.cost(*best);
    if (candidate.rejection || behind) return std::nullopt;
    if (quality == nullptr)
      return "--max-time ended before its quality was checked; raise that, or lower --input-count";
    return quality->reason;
  }

  // A choice stands only if it beat every model and target that the user named. A runtime, an accelerator or a copy
  // that the search added by itself may be void, so long as it was tried.
  std::optional<std::string> open_question() const {
    for (std::size_t i = 0; i < all_.size(); ++i) {
      const Result& result = all_[i].job.result;
      if (options_.sustain && all_[i].timed()) {  // its heats do not say whether it is behind
        const bool open = all_[i].unjudged && (all_[i].confirmed || found_.out_of_time);
        if (open && could_outlast_choice(i))
          return fmt::format("{} on {}: {}", result.name, result.target, *all_[i].rejection);
        if (all_[i].confirmed || all_[i].spared) continue;
      }
      const auto why = all_[i].plain() || !found_.choice ? unknown_of(i) : std::nullopt;
      if (!why) continue;
      const bool voided = all_[i].timed() && (all_[i].unjudged || checked(i));
      if (voided && found_.choice && (all_[i].made() || all_[i].job.model == all_[*found_.choice].job.model)) continue;
      return fmt::format("{} on {}: {}", result.name, result.target, *why);
    }
    return std::nullopt;
  }

  Candidates& all_;
  SearchOutcome& found_;
  Race& race_;
  const TuneOptions& options_;
  Goal goal_;  // of the heats
  Trials& trials_;
  Limits quality_limits_;
  Limits cost_limits_;
  Duration began_ = trials_.clock();
  std::int64_t races_ = 0;
  std::size_t plain_reference_ = 0;  // in its runtime's own precision
};

}  // namespace

void search(Candidates& candidates, SearchOutcome& outcome, const TuneOptions& options, Trials& trials) {
  Search(candidates, outcome, options, trials).run();
}

}  // namespace nndyno

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/record.h"
#include "nndyno/limits/judge.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/compare/change.h"
#include "nndyno/measure/compare/fairness.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/json.h"
#include "nndyno/result/outcome.h"
#include "nndyno/stats/rounds.h"

namespace nndyno {
namespace comparing {
namespace {

constexpr double kFalseAlarms = 0.05;

bool is_ok(const StoredResult& run) { return run.result->status == Status::ok; }

// One that only broke a limit has its figures all the same.
bool can_be_baseline(const StoredResult& run) {
  const Result& result = *run.result;
  return is_ok(run) || (result.status == Status::failed && !result.fault && result.limits);
}

const Result* first_failure(const Repeats& side) {
  const auto found = std::ranges::find_if_not(side, is_ok);
  return found == side.end() ? nullptr : found->result;
}

const StoredResult& latest_of(const Match& match) { return (match.fresh.empty() ? match.old : match.fresh).front(); }

Presence fate_of(const Match& match) {
  if (match.fresh.empty()) return Presence::vanished;
  const bool worked = std::ranges::any_of(match.old, is_ok);
  const Result* failure = first_failure(match.fresh);
  if (failure == nullptr && std::ranges::any_of(match.old, can_be_baseline)) return Presence::kept;
  if (failure == nullptr) return match.old.empty() ? Presence::added : Presence::fixed;
  if (worked) return Presence::broke;
  // To be turned down is no news for what never ran. To crash is, unless it always did.
  const auto dies = [](const StoredResult& run) {
    return run.result->status == Status::crashed || run.result->status == Status::hung;
  };
  if (std::ranges::any_of(match.fresh, dies) && std::ranges::none_of(match.old, dies)) return Presence::broke;
  if (!match.old.empty()) return Presence::still_failing;
  return failure->status == Status::unsupported ? Presence::added : Presence::broke;
}

Match only_ok(Match match) {
  std::erase_if(match.old, std::not_fn(can_be_baseline));
  std::erase_if(match.fresh, std::not_fn(is_ok));
  return match;
}

const Figure& figure_of(const FigureChange& change) { return figure_named(key_of(change)); }

// The key of the figure whose limit applies.
std::string limit_key(const Figure& figure) {
  const auto& other = figure.tracking->shares_limit_with;
  return other ? std::string(name_of(*other)) : figure.key;
}

// For scripts that read the key from every command.
Comparison comparison_of(const FigureChange& time, std::int64_t place) {
  Comparison comparison{.ratio = 1 + time.change,
                        .margin = kMargin,
                        .baseline = place,
                        .of = time.of == Quantity::latency ? Basis::latency : Basis::throughput};
  if (!time.interval) return comparison;
  const Bounds interval{1 + time.interval->low, 1 + time.interval->high};
  comparison.low = interval.low;
  comparison.high = interval.high;
  comparison.verdict = verdict_of({comparison.ratio, interval}, kMargin);
  return comparison;
}

void note_left_out(Result& result, const Match& match) {
  for (const auto& [side, run] : {std::pair("old", match.old.front()), std::pair("new", match.fresh.front())}) {
    const auto& evaluation = run.result->evaluation;
    const std::int64_t count = evaluation ? std::max(evaluation->left_out, std::ssize(evaluation->broken)) : 0;
    if (count == 0) continue;
    const std::string what = fmt::format("the {} result leaves out {} of the dataset's items", side, count);
    result.warnings.push_back({Doubt::left_out, what + ", which its warnings name", {{"count", count}}});
  }
}

// An old run that was killed or cut short is no sign that the model is mended.
void hold_to_unfinished(Result& result, const Match& match, const std::map<std::string, double>& margins) {
  const auto open = [](const StoredResult& run) {
    const bool bad_input = run.result->fault && run.result->fault->kind == ErrorKind::bad_input;
    return !failed_by_itself(*run.result) && !bad_input && run.result->status != Status::failed;
  };
  const auto old = std::ranges::find_if(match.old, open);
  if (old == match.old.end()) return;
  const Cause cause{"the old result did not finish: " + failure_text(*old->result)};
  for (const auto& [key, margin] : margins)
    rule(result, {unjudged(margin_text(figure_named(key), margin), key, cause)});
}

Result result_of(const Match& match, const CompareOptions& options) {
  const Result& latest = *latest_of(match).result;
  Result result{.name = full_name(latest),
                .target = latest.target,
                .device = latest.device,
                .model = latest.model,
                .runtime = latest.runtime,
                .inputs = latest.inputs,
                .outputs = latest.outputs,
                .label = latest.label};
  Change& change = result.change.emplace(Change{fate_of(match), std::ssize(match.old), std::ssize(match.fresh)});
  if (!match.old.empty() && !match.fresh.empty()) change.differences = differences_of(match);
  if (!match.old.empty() && !match.fresh.empty() && match.old.front().name != match.fresh.front().name)
    change.old_name = match.old.front().name;
  if (change.fate == Presence::vanished && !options.allow_vanished && std::ranges::any_of(match.old, is_ok))
    result.fail_check("it is not among the new results");
  if (change.fate == Presence::broke) {
    const Result& failure = *first_failure(match.fresh);
    result.fail_check("it no longer works: " + failure_text(failure));
    std::ranges::copy_if(failure.warnings, std::back_inserter(result.warnings),
                         [](const Warning& any) { return any.is(Doubt::quoted_text); });
  }
  const auto& limits = options.metric_limits;
  if (change.fate == Presence::fixed) hold_to_unfinished(result, match, limits);
  if (change.fate != Presence::kept) return result;
  const Match sound = only_ok(match);
  for (const Figure* tracked : tracked_figures()) {
    if (auto figure = figure_change(*tracked, sound, options.drift, 1 - kFalseAlarms)) {
      if (limits.contains(limit_key(*tracked))) figure->limit = limits.at(limit_key(*tracked));
      if (const auto doubt = doubt_on(*tracked, sound, Stake::verdict))
        std::tie(figure->verdict, figure->cannot_tell) = std::pair(ChangeVerdict::inconclusive, doubt->text);
      change.figures.push_back(*figure);
    }
  }
  note_left_out(result, sound);
  return result;
}

// Bonferroni's rule: each figure gets an equal part of the chance of a false alarm.
void apply_limits(std::vector<Result>& results, const std::vector<Match>& matches, std::optional<double> drift) {
  const auto judged = [](const FigureChange& figure) { return figure.limit && figure.interval; };
  double count = 0;
  for (const Result& result : results)
    count += static_cast<double>(std::ranges::count_if(result.change->figures, judged));
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (FigureChange& figure : results[i].change->figures) {
      if (!judged(figure)) continue;
      const Figure& tracked = figure_of(figure);
      const Match sound = only_ok(matches[i]);
      if (const auto doubt = doubt_on(tracked, sound, Stake::limit)) {
        rule(results[i], {unjudged(margin_text(tracked, *figure.limit), tracked.key, *doubt)});
      } else {
        const Bounds wide = *figure_change(tracked, sound, drift, 1 - kFalseAlarms / count)->interval;
        rule(results[i], {check_margin(tracked, figure, wide)});
      }
    }
  }
}

std::optional<Measured> baseline_of(Measured run) {
  const auto& evaluation = run.result->evaluation;
  if (!evaluation || !evaluation->comparison) return std::nullopt;
  return Measured{run.document, &run.document->results.at(evaluation->comparison->baseline.value_or(0))};
}

// A gate that cannot fail must not pass for one that held.
void check_reach(Document& document, const std::vector<Match>& matches, const std::string& key, double margin) {
  const bool accuracy = key == name_of(Quantity::accuracy);
  std::int64_t judged = 0;
  std::vector<std::string> passed_over;
  std::vector<Result*> meant;  // of a command that gives this figure with its interval, if it is given the time
  for (std::size_t i = 0; i < matches.size(); ++i) {
    Result& result = document.results[i];
    for (const FigureChange& figure : result.change->figures) {
      if (limit_key(figure_of(figure)) != key) continue;
      if (figure.interval) {
        ++judged;
        continue;
      }
      passed_over.push_back(result.name);
      if (accuracy || asked_of(*latest_of(matches[i]).document).in_processes) meant.push_back(&result);
    }
  }
  const char* needs = accuracy                   ? "results of eval, or of a suite with a dataset"
                      : key == "joules_per_run"  ? "3 processes with --energy on each side, from one source"
                      : key == "device_bytes"    ? "3 processes on each side, on a GPU whose driver tells"
                      : matches.front().in_pairs ? "3 processes, and so a longer --max-time"
                                                 : "3 processes of bench or suite, or 3 files, on each side";
  if (judged == 0 && matches.front().in_pairs) {  // to throw would lose what was measured
    meant.clear();
    for (Result& result : document.results) meant.push_back(&result);
  } else if (judged == 0 && std::ranges::count(document.results, Status::failed, &Result::status) == 0)
    throw bad_input(fmt::format("no result can be held to the limit on {}, which needs {}", key, needs));
  for (Result* result : meant)
    rule(*result, {unjudged(margin_text(figure_named(key), margin), key, {fmt::format("it needs {}", needs)})});
  if (passed_over.empty()) return;
  document.warnings.push_back({Doubt::not_judged,
                               fmt::format("the limit on {} could not judge {} of the results ({}); it needs {}", key,
                                           passed_over.size(), some_of(passed_over), needs),
                               {{"results", passed_over.size()}}});
}

// Each bound applies to the new results of the commands that measure its figure.
void hold_to_bounds(Document& document, const std::vector<Match>& matches, const std::vector<std::string>& bounds) {
  record_limits(document.settings, {.bounds = bounds});
  for (const Limit& limit : limits_of({.bounds = bounds})) {
    std::set<std::string> commands;
    for (const Match& match : matches) {
      for (const StoredResult& run : match.fresh) {
        if (limit.figure->of(*run.result)) commands.insert(run.document->command);
      }
    }
    require(!commands.empty(), fmt::format("{}: no new result has {}", limit.text, limit.figure->key));
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const Match sound = only_ok(matches[i]);
      for (const auto& [stored, result, name] : sound.fresh) {
        if (commands.contains(stored->command))
          rule(document.results[i], check_limits({limit}, {stored, result}, baseline_of({stored, result})));
      }
    }
  }
}

void warn_of_mixed_runs(Document& document, const std::vector<Match>& matches) {
  for (const auto& [name, side] : {std::pair("old", &Match::old), std::pair("new", &Match::fresh)}) {
    std::set<std::string> mixed;
    for (const Match& match : matches)
      std::ranges::copy(inconsistencies_of(match.*side), std::inserter(mixed, mixed.end()));
    if (mixed.empty()) continue;
    document.warnings.push_back(
        {Doubt::mixed_runs,
         fmt::format("the {} files are taken for repeats, but they differ in: {}", name, fmt::join(mixed, ", "))});
  }
}

std::set<std::string> commands_of(std::span<const Document> documents) {
  std::set<std::string> commands;
  for (const Document& document : documents) commands.insert(document.command);
  return commands;
}

// Each command times in its own way, so its results match only its own.
void check_commands(std::span<const Document> old, std::span<const Document> fresh) {
  std::set<std::string> all = commands_of(old);
  std::set<std::string> shared = commands_of(fresh);
  all.merge(shared);  // which leaves in it what was there already
  if (!shared.empty()) return;
  throw bad_input(fmt::format("the old results are from {} and the new from {}; compare those of one command",
                              fmt::join(commands_of(old), " and "), fmt::join(commands_of(fresh), " and ")));
}

std::vector<Document> read_side(const std::vector<std::string>& paths) {
  std::vector<Document> documents;
  std::set<Path> seen;
  for (const Path& file : result_files(paths)) {
    const Document& document = documents.emplace_back(read_document(file));
    const Asked asked = asked_of(document);
    if (asked.each_has == "change" || document.results.empty() || asked.only_list)
      throw bad_input(fmt::format("{} is a result of {}, with nothing to compare", file.string(), document.command));
    require(!asked.against,
            file.string() + " is a result of --against, which holds its own comparison; `nndyno report` shows it");
    if (!seen.insert(std::filesystem::weakly_canonical(file)).second)
      throw bad_input(file.string() + " is named twice, and would count as two runs");
  }
  return documents;
}

}  // namespace

Document judge_matches(const std::vector<Match>& matches, const CompareOptions& options) {
  std::set<std::string> commands;
  for (const Match& match : matches) commands.insert(latest_of(match).document->command);
  Document document = begin_document("compare");
  for (const Match& match : matches) {
    Result result = result_of(match, options);
    if (commands.size() > 1) result.name += " (" + latest_of(match).document->command + ")";
    const std::vector<FigureChange>& figures = result.change->figures;
    if (!figures.empty() && limit_key(figure_of(figures.front())) == name_of(Quantity::latency))
      result.comparison = comparison_of(figures.front(), std::ssize(document.results));
    document.results.push_back(std::move(result));
  }
  apply_limits(document.results, matches, options.drift);
  for (const auto& [key, limit] : options.metric_limits) {
    check_reach(document, matches, key, limit);
    document.settings[fmt::format("limit.{}", key)] = fmt::format("{}", limit);
  }
  hold_to_bounds(document, matches, options.bounds);
  if (options.drift) document.settings["drift"] = fmt::format("{}", *options.drift);
  warn_of_mixed_runs(document, matches);
  return document;
}

}  // namespace comparing

Document compare(std::span<const Document> old, std::span<const Document> fresh, const CompareOptions& options) {
  std::vector<comparing::Match> matches = comparing::match_results(old, fresh);
  if (matches.empty()) throw bad_input("there is no result to compare");
  comparing::check_commands(old, fresh);
  // Or a slower model under another name would pass, as one that was let go and one that is new.
  if (options.allow_vanished) comparing::join_replacements(matches);
  return comparing::judge_matches(matches, options);
}

Document compare_files(const std::string& old, const std::vector<std::string>& fresh, const CompareOptions& options) {
  const std::vector<Document> before = comparing::read_side({old});
  Document document = compare(before, comparing::read_side(fresh), options);
  document.settings["old"] = old;
  document.settings["new"] = fmt::format("{}", fmt::join(fresh, ", "));
  return document;
}

}  // namespace nndyno

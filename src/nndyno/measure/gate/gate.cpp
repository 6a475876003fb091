#include "nndyno/measure/gate/gate.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/limits/judge.h"
#include "nndyno/measure/compare/change.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/outcome.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

LimitFlags flags_of(const GateOptions& options) {
  return {.max_latency = options.max_latency, .max_memory_bytes = options.max_memory_bytes, .bounds = options.bounds};
}

bool has_signature(const Model& model, const std::string& name) {
  return std::ranges::count(model.summary.signatures, name, &Signature::name) > 0;
}

template <class Value>
void replace_throughout(Value& value, const std::string& from, const std::string& to) {
  if constexpr (std::is_same_v<Value, std::string>) {
    for (std::size_t at = 0; (at = value.find(from, at)) != std::string::npos; at += to.size())
      value.replace(at, from.size(), to);
  } else if constexpr (HasFields<Value>) {
    for_each_field(value, [&](std::string_view, auto& member) { replace_throughout(member, from, to); });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) replace_throughout(*value, from, to);
  } else if constexpr (requires { value.second; }) {
    replace_throughout(value.second, from, to);
  } else if constexpr (std::ranges::range<Value>) {
    for (auto& item : value) replace_throughout(item, from, to);
  }
}

}  // namespace

void check_gate(const GateOptions& options, const TimingOptions& timing, std::string_view command) {
  for (const auto& [key, limit] : options.limits) {
    const auto& tracking = figure_named(key).tracking;
    require(tracking && !tracking->flag.empty() && tracking->quantity != Quantity::accuracy && limit >= 0,
            fmt::format("timing cannot hold {} to a limit of {}", key, limit));
    require(key != "joules_per_run" || timing.with_energy(), tracking->flag + " needs --energy");
    require(
        timing.processes.value_or(timing.sustain ? 1 : 3) >= 3 && timing.iterations.value_or(3) >= 3,
        tracking->flag + " needs 3 processes or more; raise --processes" + (timing.sustain ? "" : " or --iterations"));
  }
  const Limits limits = limits_of(flags_of(options));
  check_measured(limits, command, [](const Figure& figure) { return figure.aspect() != Aspect::quality; });
  for (const Limit& limit : limits)
    require(limit.figure->aspect() != Aspect::energy || timing.with_energy(), limit.text + " needs --energy");
}

Gate::Gate(std::optional<std::string> against, const LimitFlags& flags, Margins margins, Device& device)
    : against_(std::move(against)),
      flags_(flags),
      limits_(limits_of(flags)),
      margins_(std::move(margins)),
      device_(device) {
  require(against_ != "", "--against needs a revision, such as main");
}

Gate::Gate(const GateOptions& options, Device& device)
    : Gate(options.against, flags_of(options), options.limits, device) {}

GateLimits Gate::awaited() const {
  GateLimits awaited{has_limits(), value_at(margins_, "latency")};
  for (const Limit& limit : limits_) {
    const std::string& key = limit.figure->key;
    if (key == "latency_ns" || key == "median_ns" || key == "mean_ns") awaited.bounds_ns.push_back(limit.bound);
  }
  return awaited;
}

// A bound is about today's machine and runtime too.
bool Gate::runs_unchanged() const { return !std::ranges::all_of(limits_, &Limit::needs_baseline); }

bool Gate::holds_to_baseline() const {
  return !margins_.empty() || std::ranges::any_of(limits_, &Limit::needs_baseline);
}

std::vector<ModelPtr> Gate::models_to_run(std::vector<ModelPtr> models, const Named& sources) {
  if (!against_) return models;
  targets_named_ = !sources.targets.empty();
  try {
    revision_.emplace(*against_, GitOptions{device_.offline(), device_.options().timeout, device_.observer()});
    const bool hash = against_ == revision_->commit();
    history_ =
        history_of(models, sources, *revision_, "@" + against_->substr(0, hash ? 12 : std::string::npos), device_);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("--against: {}", error.what()));
  }
  models.clear();
  for (const ModelHistory& one : history_.models) {
    if (one.old) models.push_back(one.old);
    if (!one.unchanged || runs_unchanged()) models.push_back(one.model);
  }
  return models;
}

std::vector<Job> Gate::with_each_signature(const std::vector<Job>& jobs) const {
  std::vector<Job> spread;
  for (const Job& job : jobs) {
    std::vector<std::string> names;
    if (job.runnable() && signature_named_by(job.target).empty()) names = working_signatures(*job.model);
    bool several = names.size() > 1;
    const ModelHistory* history = history_with(job.model.get());
    if (!names.empty() && history != nullptr && history->old && history->old->format() == history->model->format()) {
      const std::vector<std::string> others = working_signatures(is_old(job) ? *history->model : *history->old);
      several |= others.size() > 1;
      // One that is gone must fail, and not pass unseen.
      if (!is_old(job))
        std::ranges::copy_if(others, std::back_inserter(names),
                             [&](const std::string& name) { return !has_signature(*job.model, name); });
    }
    if (!several) spread.push_back(job);
    for (std::size_t i = 0; several && i < names.size(); ++i) spread.push_back(with_signature(job, names[i]));
  }
  return spread;
}

const ModelHistory* Gate::history_with(const Model* model) const {
  const auto found = std::ranges::find_if(
      history_.models, [&](const ModelHistory& one) { return one.model.get() == model || one.old.get() == model; });
  return found == history_.models.end() || model == nullptr ? nullptr : &*found;
}

const Model* Gate::today(const Model* model) const {
  const ModelHistory* history = history_with(model);
  return history != nullptr ? history->model.get() : model;
}

std::vector<const Job*> Gate::peers_of(const Job& job, const std::vector<Job>& jobs) const {
  constexpr std::size_t kMostPeers = 32;
  const ModelHistory* history = history_with(job.model.get());
  std::vector<const Job*> peers;
  for (const Job& other : jobs) {
    if (peers.size() == kMostPeers) break;
    if (history != nullptr && other.model != history->model && other.model != history->old) continue;
    if (signature_named_by(other.target) == signature_named_by(job.target)) peers.push_back(&other);
  }
  return peers;
}

std::string Gate::group_of(Job& job, const std::string& group) {
  any_unrunnable_ |= job.result.fault.has_value();
  const ModelHistory* history = history_with(job.model.get());
  const std::string signature = signature_named_by(job.target);
  if (history == nullptr) {
    if (!job.runnable()) return groups_.emplace_back(fmt::format("none {}", groups_.size()));
    return groups_.emplace_back(job.each_signature ? fmt::format("{} {}", signature, group) : group);
  }
  // With no target named, a model that changed its format changes its runtime too.
  groups_.push_back(fmt::format("{} {} {}", history - history_.models.data(),
                                targets_named_ ? target_text(job.target) : signature, group));
  for (auto& [key, value] : job.target.options) {
    if (is_old(job) && history_.old_weights.contains(value)) value = history_.old_weights.at(value);
  }
  return groups_.back();
}

void Gate::check_pairs() const {
  if (against_ || margins_.empty() || any_unrunnable_) return;
  require(std::set(groups_.begin(), groups_.end()).size() < groups_.size(),
          figure_named(margins_.begin()->first).tracking->flag +
              " has nothing to compare with; add --against REVISION, a second model or a second --on");
}

// No limit can be held on this result.
void Gate::give_up(Result& result, const std::string& why) const {
  std::vector<LimitCheck> checks;
  for (const auto& [key, margin] : margins_)
    checks.push_back(unjudged(margin_text(figure_named(key), margin), key, {why}));
  for (const Limit& limit : limits_) checks.push_back(unjudged(limit.text, limit.figure->key, {why}));
  rule(result, std::move(checks));
}

void Gate::add_left_out(std::vector<Job>& jobs) const {
  const auto add = [&](const std::string& name, const ModelRecord& model, Change change) -> Result& {
    return jobs.emplace_back(Job{.result = {.name = name, .device = device_.name(), .model = model, .change = change}})
        .result;
  };
  for (const ModelHistory& one : history_.models) {
    if (!one.unchanged || runs_unchanged()) continue;
    add(one.model->name, one.model->record, {.fate = Presence::unchanged, .old_name = one.old_name});
    jobs.back().model = one.model;
  }
  for (const std::string& name : history_.deleted) add(name, {name}, {Presence::vanished});
  for (const auto& [name, unchanged] : history_.absent_submodules) {
    Result& result = add("the submodule " + name, {name}, {unchanged ? Presence::unchanged : Presence::added});
    if (!unchanged || runs_unchanged())
      give_up(result, "it is not checked out, and may hold models; run `git submodule update --init`");
  }
}

Gate::Baselines Gate::first_results(Document& document, const std::vector<Job>& jobs) const {
  Baselines baselines;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (result.status != Status::ok) continue;
    const std::size_t first = std::ranges::find(groups_, groups_[i]) - groups_.begin();
    if (first != i && document.results[first].status == Status::ok) {
      baselines[i] = first;
    } else if (first != i) {
      give_up(result, "its baseline failed");
    } else if (jobs[i].each_signature && std::ranges::count(groups_, groups_[i]) == 1) {
      give_up(result, "no other result has this signature");
    }
  }
  return baselines;
}

Gate::Baselines Gate::old_versions(Document& document, const std::vector<Job>& jobs) const {
  Baselines baselines;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (is_old(jobs[i]) || result.status == Status::skipped) continue;
    const ModelHistory& history = *history_with(jobs[i].model.get());
    std::optional<std::size_t> old;  // in its group, or else the one that could not be spread over the sweeps
    for (std::size_t j = 0; j < i; ++j) {
      if (jobs[j].model == history.old && (!old || groups_[j] == groups_[i])) old = j;
    }
    if (old && jobs[*old].each_signature && !has_signature(*history.old, signature_named_by(jobs[i].target)))
      old.reset();
    if (old && groups_[*old] == groups_[i] && result.status == Status::ok &&
        document.results[*old].status == Status::ok) {
      baselines[i] = *old;
      result.change = Change{.fate = Presence::kept, .old_runs = 1, .new_runs = 1};
    } else {
      note_lone_version(result, history, old ? &document.results[*old] : nullptr);
    }
  }
  return baselines;
}

void Gate::note_lone_version(Result& result, const ModelHistory& history, const Result* old) const {
  const Presence fate = result.status != Status::ok ? Presence::broke
                        : history.unchanged         ? Presence::unchanged
                        : old == nullptr            ? Presence::added
                        : failed_by_itself(*old)    ? Presence::fixed
                                                    : Presence::kept;
  result.change = Change{.fate = fate, .old_name = history.old_name};
  if (fate == Presence::kept) {
    const std::string why =
        fmt::format("it cannot be compared with {}: {}", old->name, old->reason.value_or("it did not run"));
    if (!old->fault || old->fault->kind == ErrorKind::bad_input) return result.fail(bad_input(why));
    give_up(result, why);
    if (result.status == Status::ok) result.fail_check(why);
  }
  if (fate == Presence::added && history.untracked) {
    const std::string what = "git does not track it, so there is no telling what it was; `git add` it if it is new";
    if (holds_to_baseline()) return result.fail(bad_input(what));
    result.warnings.push_back({Doubt::untracked, what});
  }
}

void Gate::hold_to_margins(Document& document, const Baselines& baselines) const {
  std::vector<comparing::Match> matches;
  for (const auto& [fresh, old] : baselines) {
    if (document.results[fresh].processes)
      matches.push_back({{{&document, &document.results[old]}}, {{&document, &document.results[fresh]}}, true});
  }
  if (matches.empty()) return;
  Document judged = comparing::judge_matches(matches, {.metric_limits = margins_});
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Result& old = *matches[i].old.front().result;
    Result& result = document.results[matches[i].fresh.front().result - document.results.data()];
    result.change = std::move(judged.results[i].change);
    if (judged.results[i].limits) rule(result, std::move(*judged.results[i].limits));
    const auto newly = [&](Doubt kind) { return has_doubt(result.warnings, kind) && !has_doubt(old.warnings, kind); };
    if (newly(Doubt::non_finite_output) ||
        (newly(Doubt::infinite_values) && !has_doubt(old.warnings, Doubt::non_finite_output)))
      rule(result,
           {{"the gate", "outputs", Ruling::broken, "its outputs hold NaN or infinity, and its baseline's do not"}});
    const Figure& cold = figure_named("cold_start_ns");
    if (asked_of(document).cold_start && margins_.contains("load_time") && !(cold.of(old) && cold.of(result)))
      rule(result, {unjudged(margin_text(cold, margins_.at("load_time")), cold.key, {"a side has no cold start"})});
  }
  std::ranges::move(judged.warnings, std::back_inserter(document.warnings));
}

void Gate::warn_of_project_change(Document& document) const {
  for (const Path& name : revision_->names()) {
    const Path file = revision_->top() / name;
    if (name.filename() != "nndyno.toml" || !std::filesystem::exists(file) ||
        revision_->same(name, file, sha256_of(file)))
      continue;
    document.warnings.push_back(
        {Doubt::project_changed, name.string() +
                                     " has changed too; both versions run with today's settings, so a change of "
                                     "its targets, or of which models it names, is not measured"});
  }
}

void Gate::judge(Document& document, const std::vector<Job>& jobs) const {
  // The old files' copies are gone when this is read, so each is named as git names it.
  if (revision_) replace_throughout(document, revision_->copies() / "", fmt::format("{:.12}:", revision_->commit()));
  record_limits(document.settings, flags_);
  for (const auto& [key, margin] : margins_) document.settings["limit." + key] = fmt::format("{}", margin);
  const Baselines baselines = revision_    ? old_versions(document, jobs)
                              : compares() ? first_results(document, jobs)
                                           : Baselines();
  hold_to_margins(document, baselines);
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (!is_old(jobs[i])) {
      hold_to_limits(document, i, limits_, value_at(baselines, i));
      if (revision_ && result.change) result.change->old_name = history_with(jobs[i].model.get())->old_name;
    } else if (result.status != Status::ok && !cut_short(result.status)) {
      result.status = Status::skipped;  // today's version answers for it
    }
  }
  if (!revision_) return;
  document.settings["against"] = *against_;
  document.settings["against_commit"] = revision_->commit();
  document.partial = std::ranges::any_of(document.results, [](const Result& result) {
    return cut_short(result.status) || result.status == Status::crashed || result.status == Status::hung;
  });
  warn_of_project_change(document);
}

}  // namespace nndyno

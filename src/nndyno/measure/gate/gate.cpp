#include "nndyno/measure/gate/gate.h"

#include <fmt/format.h>

#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/measure/compare/change.h"
#include "nndyno/measure/gate/ceilings.h"
#include "nndyno/store/sha256.h"

namespace nndyno {

void check_gate(const GateOptions& options, const TimingOptions& timing) {
  require(options.against != "", "--against needs a revision, such as main");
  for (const auto& [key, limit] : options.limits) {
    const auto& tracking = figure_named(key).tracking;
    require(tracking && !tracking->flag.empty() && tracking->quantity != Quantity::accuracy && limit >= 0,
            fmt::format("timing cannot hold {} to a limit of {}", key, limit));
    require(key != "joules_per_run" || timing.with_energy(), tracking->flag + " needs --energy");
    require(timing.processes.value_or(3) >= 3 && timing.iterations.value_or(3) >= 3,
            tracking->flag + " needs 3 processes or more; raise --processes or --iterations");
  }
}

std::vector<ModelPtr> Gate::models_to_time(std::vector<ModelPtr> models, const std::vector<std::string>& sources,
                                           const std::vector<Target>& targets) {
  if (!options_.against) return models;
  targets_named_ = !targets.empty();
  try {
    revision_.emplace(*options_.against, GitOptions{device_.offline(), device_.options().timeout, device_.observer()});
    const bool hash = options_.against == revision_->commit();
    history_ = history_of(models, sources, *revision_, "@" + options_.against->substr(0, hash ? 12 : std::string::npos),
                          device_, {targets, device_});
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("--against: {}", error.what()));
  }
  models.clear();
  for (const ModelHistory& one : history_.models) {
    if (one.old) models.push_back(one.old);
    if (!one.unchanged || times_unchanged()) models.push_back(one.model);
  }
  return models;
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

std::string Gate::group_of(const Job& job, const std::string& group) {
  any_unrunnable_ |= job.result.fault.has_value();
  const ModelHistory* history = history_with(job.model.get());
  if (history == nullptr) return groups_.emplace_back(job.runnable() ? group : fmt::format("none {}", groups_.size()));
  // With no target named, a model that changed its format changes its runtime too.
  return groups_.emplace_back(
      fmt::format("{} {} {}", history - history_.models.data(), targets_named_ ? target_text(job.target) : "", group));
}

void Gate::check_pairs() const {
  if (options_.against || options_.limits.empty() || any_unrunnable_) return;
  require(std::set(groups_.begin(), groups_.end()).size() < groups_.size(),
          figure_named(options_.limits.begin()->first).tracking->flag +
              " has nothing to compare with; add --against REVISION, a second model or a second --on");
}

void Gate::add_untimed(std::vector<Job>& jobs) {
  for (const ModelHistory& one : history_.models) {
    if (!one.unchanged || times_unchanged()) continue;
    jobs.push_back({one.model,
                    {},
                    {.name = one.model->name,
                     .device = device_.name(),
                     .model = one.model->record,
                     .change = Change{.fate = Fate::unchanged, .old_name = one.old_name}}});
  }
  for (const std::string& name : history_.deleted)
    jobs.push_back(
        {.result = {.name = name, .device = device_.name(), .model = {name}, .change = Change{Fate::vanished}}});
}

std::vector<Gate::Pair> Gate::pairs_with_first(Document& document) const {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (result.status != Status::ok) continue;
    const std::size_t first = std::ranges::find(groups_, groups_[i]) - groups_.begin();
    if (first == i) continue;
    if (document.results[first].status == Status::ok) {
      pairs.push_back({first, i});
    } else {
      result.fail_check("it cannot be held to the limits, since its baseline failed");
    }
  }
  return pairs;
}

std::vector<Gate::Pair> Gate::pairs_of_versions(Document& document, const std::vector<Job>& jobs) const {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (is_old(jobs[i]) || result.status == Status::skipped) continue;
    const ModelHistory& history = *history_with(jobs[i].model.get());
    std::optional<std::size_t> old;  // in its group, or else the one that could not be spread over the sweeps
    for (std::size_t j = 0; j < i; ++j) {
      if (jobs[j].model == history.old && (!old || groups_[j] == groups_[i])) old = j;
    }
    if (old && groups_[*old] == groups_[i] && result.status == Status::ok &&
        document.results[*old].status == Status::ok) {
      pairs.push_back({*old, i});
    } else {
      note_lone_version(result, history, old ? &document.results[*old] : nullptr);
    }
  }
  return pairs;
}

// Only a runtime's own refusal or crash shows that the old version did not work. Anything else left it unchecked.
void Gate::note_lone_version(Result& result, const ModelHistory& history, const Result* old) const {
  const Fate fate = result.status != Status::ok ? Fate::broke
                    : history.unchanged         ? Fate::unchanged
                    : old != nullptr            ? Fate::fixed
                                                : Fate::added;
  result.change = Change{.fate = fate, .old_name = history.old_name};
  if (fate == Fate::fixed && (!old->fault || old->fault->kind == ErrorKind::bad_input)) {
    result.change->fate = Fate::kept;
    result.fail(
        bad_input(fmt::format("it cannot be compared with {}: {}", old->name, old->reason.value_or("it did not run"))));
  }
  if (fate == Fate::added && history.untracked) {
    const std::string what = "git does not track it, so there is no telling what it was; `git add` it if it is new";
    if (options_.limits.empty()) {
      result.warnings.push_back({"untracked", what});
    } else {
      result.fail(bad_input(what));
    }
  }
}

void Gate::hold_to_each_other(Document& document, const std::vector<Pair>& pairs) const {
  if (pairs.empty()) return;
  std::vector<comparing::Match> matches;
  matches.reserve(pairs.size());
  for (const auto [old, fresh] : pairs)
    matches.push_back({{{&document, &document.results[old]}}, {{&document, &document.results[fresh]}}, true});
  Document judged = comparing::judge_matches(matches, {.metric_limits = options_.limits});
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    Result& result = document.results[pairs[i].fresh];
    result.change = std::move(judged.results[i].change);
    if (judged.results[i].reason) result.fail_check(*judged.results[i].reason);
    const auto has_nan = [](const Result& one) {
      return std::ranges::count(one.warnings, "non_finite_output", &Warning::code) > 0;
    };
    if (has_nan(result) && !has_nan(document.results[pairs[i].old]))
      result.fail_check("its outputs hold NaN or infinity, and its baseline's do not");
    const auto cold = [&](std::size_t at) {
      return figure_named("cold_start_ns").of(document.results[at]).has_value();
    };
    if (document.settings.contains("cold_start") && options_.limits.contains("load_time") &&
        !(cold(pairs[i].old) && cold(pairs[i].fresh)))
      result.fail_check("its cold start cannot be held to the limit, since a side has none");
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
        {"project_changed", name.string() + " has changed too; both versions run with today's settings, so a change of "
                                            "its targets, or of which models it names, is not measured"});
  }
}

void Gate::record(Settings& settings) const {
  if (revision_) settings["against"] = *options_.against;
  if (revision_) settings["against_commit"] = revision_->commit();
  for (const auto& [key, limit] : options_.limits) settings["limit." + key] = fmt::format("{}", limit);
  if (options_.max_latency) settings["max_latency_ns"] = std::to_string(options_.max_latency->count());
  if (options_.max_memory_bytes) settings["max_memory_bytes"] = std::to_string(*options_.max_memory_bytes);
}

void Gate::judge(Document& document, const std::vector<Job>& jobs) const {
  record(document.settings);
  if (compares())
    hold_to_each_other(document, revision_ ? pairs_of_versions(document, jobs) : pairs_with_first(document));
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Result& result = document.results[i];
    if (!is_old(jobs[i])) {
      hold_to_ceilings(result, options_);
      if (revision_ && result.change) result.change->old_name = history_with(jobs[i].model.get())->old_name;
    } else if (result.status != Status::ok && !cut_short(result.status)) {
      result.status = Status::skipped;  // today's version answers for it
    }
  }
  if (!revision_) return;
  document.partial = std::ranges::any_of(document.results, [](const Result& result) {
    return cut_short(result.status) || result.status == Status::crashed || result.status == Status::hung;
  });
  warn_of_project_change(document);
}

}  // namespace nndyno

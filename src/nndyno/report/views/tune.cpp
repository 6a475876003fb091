#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/nanoseconds.h"
#include "nndyno/core/wording.h"
#include "nndyno/os/file.h"
#include "nndyno/report/views/accuracy.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/speech.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/outcome.h"

namespace nndyno {
namespace {

std::string goal_title(Goal goal) {
  switch (goal) {
    case Goal::first_answer:
      return "first answer";
    case Goal::memory:
      return "peak memory";
    case Goal::throughput:
      return "requests/s";
    case Goal::decode:
      return "tokens/s";
    case Goal::sustained:
      return "settled latency";
    default:
      return std::string(name_of(goal));
  }
}

std::string time_with_unit(double ns) {
  return ns < 1e5   ? figure_text(ns / 1e3) + " µs"
         : ns < 1e9 ? figure_text(ns / 1e6) + " ms"
                    : figure_text(ns / 1e9) + " s";
}

std::string size_text(std::optional<double> bytes) {
  return bytes ? bytes_text(static_cast<std::int64_t>(*bytes)) : "-";
}

std::string goal_text(Goal goal, double value) {
  if (goal == Goal::memory) return size_text(value);
  if (goal == Goal::energy) return value_text(figure_named("joules_per_run"), value);
  return is_rate(goal) ? figure_text(value) : time_with_unit(value);
}

std::optional<double> latency_in(const Result& result) { return figure_named("latency_ns").of(result); }
std::optional<double> peak_in(const Result& result) { return figure_named("peak_bytes").of(result); }

// The one that the limit is on.
std::string quality_key(const Document& document) {
  const auto& evaluation = document.results[document.search->reference].evaluation;
  return asked_of(document).max_error || !evaluation ? "relative_error" : evaluation->headline();
}

std::string quality_text(const Result& result, const std::string& key) {
  const auto value = metric(result, key);
  if (!value) return "-";
  return key == "perplexity" ? fmt::format("{:.5g}", *value)
         : key == "cosine"   ? fmt::format("{:.4f}", *value)
                             : percent_text(*value);
}

std::vector<const Result*> with_standing(const Document& document, Standing standing) {
  std::vector<const Result*> all;
  for (const Result& result : document.results) {
    if (result.candidate->standing == standing) all.push_back(&result);
  }
  return all;
}

// The best of each model on each accelerator in each precision, among those that kept the limits and among those that
// did not.
std::vector<const Result*> worth_showing(const Document& document) {
  std::vector<const Result*> shown;
  std::set<std::tuple<std::string, std::string, std::string, bool>> kinds;
  for (const Result& result : document.results) {
    if (!result.candidate->value) continue;
    const bool fresh = kinds
                           .emplace(result.name, split(result.target + ",", ',').front(),
                                    result.in_force ? result.in_force->precision : "",
                                    result.candidate->standing == Standing::rejected)
                           .second;
    if (fresh || result.candidate->confirmed) shown.push_back(&result);
  }
  std::ranges::stable_sort(
      shown, {}, [&](const Result* one) { return *one->candidate->value * (is_rate(document.search->goal) ? -1 : 1); });
  return shown;
}

// Settings other than the threads are numbered, and spelt out below the table.
class Footnotes {
 public:
  std::string short_target(const std::string& target) {
    std::vector<std::string> kept;
    std::string marks;
    for (const std::string& part : split(target, ',')) {
      if (kept.empty() || part.starts_with("threads=")) {
        kept.push_back(part);
        continue;
      }
      if (std::ranges::count(notes_, part) == 0) notes_.push_back(part);
      marks += fmt::format("[{}]", std::ranges::find(notes_, part) - notes_.begin() + 1);
    }
    return join(kept, ",") + (marks.empty() ? "" : " " + marks);
  }

  void add_to(Page& page) const {
    for (std::size_t i = 0; i < notes_.size(); ++i) page.emplace_back(Line{fmt::format("[{}] {}", i + 1, notes_[i])});
  }

 private:
  std::vector<std::string> notes_;
};

// The choice, its baseline, and each model's best, or its best on each side of the limits.
std::vector<const Result*> best_of_each_model(const Document& document) {
  std::vector<const Result*> shown = worth_showing(document);
  const auto kind_of = [](const Result* result) {
    const Standing standing = result->candidate->standing;
    return std::tuple(result->name, standing == Standing::rejected, standing == Standing::reference);
  };
  const auto in_answer = [&](const Result* result) {
    const std::int64_t place = result - document.results.data();
    return result->candidate->standing == Standing::chosen || place == document.search->baseline;
  };
  std::set<std::tuple<std::string, bool, bool>> kinds;
  if (document.choice) kinds.insert(kind_of(&document.results[document.choice->result]));
  std::erase_if(shown, [&](const Result* one) { return !kinds.insert(kind_of(one)).second && !in_answer(one); });
  return shown;
}

// One that was timed has been tried, though not to the end.
std::string outcome_text(const Result& result) {
  const Standing standing = result.candidate->standing;
  if (standing == Standing::rejected && unjudged_limit(result) != nullptr) return kCannotTell;
  if (standing != Standing::untried) return std::string(name_of(standing));
  const auto kept = [](const LimitCheck& check) { return check.ruling == Ruling::kept; };
  const bool within = result.evaluation && (!result.limits || std::ranges::all_of(*result.limits, kept));
  return within ? "within limits" : "unfinished";
}

void add_candidates(Page& page, const Document& document, const std::vector<const Result*>& shown) {
  const Goal goal = document.search->goal;
  const std::string key = quality_key(document);
  const bool with_latency = goal != Goal::latency && goal != Goal::decode && goal != Goal::sustained;
  Table table{{{"model"}, {"target"}, {goal_title(goal), true}}};
  if (with_latency) table.columns.push_back({"latency", true});
  table.columns.push_back({key == "relative_error" ? "error" : join(split(key, '_'), "-"), true});
  if (goal != Goal::memory) table.columns.push_back({"memory", true});
  table.columns.insert(table.columns.end(), {{"file", true}, outcome_column("outcome")});
  Footnotes notes;
  bool estimated = false;
  for (const Result* result : shown) {
    const CandidateRecord& record = *result->candidate;
    const std::string about = record.confirmed ? "" : "~";
    estimated |= !record.confirmed;
    auto& row = table.rows.emplace_back(
        std::vector{result->name, notes.short_target(result->target), about + goal_text(goal, *record.value)});
    if (with_latency) row.push_back(latency_in(*result) ? about + time_with_unit(*latency_in(*result)) : "-");
    row.push_back(quality_text(*result, key));
    if (goal != Goal::memory) row.push_back(size_text(peak_in(*result)));
    row.insert(row.end(), {size_text(result->model.size_bytes), outcome_text(*result)});
  }
  if (table.rows.empty()) return;
  add_precision_column(table, shown, 2);
  page.emplace_back(std::move(table));
  notes.add_to(page);
  if (estimated) page.emplace_back(Line{"~ marks an estimate from the search, which was not measured again."});
}

// Those for one model and one cause are told once.
void add_reasons(Page& page, const Document& document, Standing standing, const std::string& heading) {
  std::map<std::pair<std::string, std::string>, std::vector<const Result*>> alike;
  std::vector<const std::vector<const Result*>*> in_order;
  for (const Result* result : with_standing(document, standing)) {
    const CandidateRecord& record = *result->candidate;
    if (standing == Standing::rejected && document.choice && record.ratio.value_or(2) > 1) continue;
    std::string cause = record.why.value_or("");
    if (standing != Standing::rejected) std::erase_if(cause, [](char c) { return c >= '0' && c <= '9'; });
    auto& group = alike[{result->name, cause}];
    if (group.empty()) in_order.push_back(&group);
    group.push_back(result);
  }
  if (!in_order.empty()) page.emplace_back(Line{heading, Tone::heading});
  for (const auto* group : in_order) {
    const Result& result = *group->front();
    page.emplace_back(Line{fmt::format(
        "{}{}: {}", subject_of(result), group->size() > 1 ? fmt::format(", and {} more", group->size() - 1) : "",
        standing == Standing::failed ? failure_text(result) : result.candidate->why.value_or(""))});
  }
}

std::optional<Line> gain_line(const Document& document) {
  if (!document.search->baseline) return std::nullopt;
  const Result& baseline = document.results[*document.search->baseline];
  const CandidateRecord& record = *baseline.candidate;
  if (!record.ratio || !record.ratio_interval || record.ratio_interval->low <= 1) return std::nullopt;
  if (has_doubt(document.warnings, Doubt::crowded_cores) &&
      baseline.runtime->threads != document.results[document.choice->result].runtime->threads)
    return std::nullopt;
  const Ratio cost = Ratio::of(*record.ratio, record.ratio_interval).inverse();
  const Goal goal = document.search->goal;
  if (goal == Goal::memory || goal == Goal::energy)
    return Line{"It needs " + times_text(cost, fmt::format("the {} of {}", name_of(goal), subject_of(baseline))) + "."};
  return Line{(goal == Goal::first_answer ? "To its first answer it is "
               : goal == Goal::sustained  ? "Once settled it is "
                                          : "It is ") +
              speed_text(cost, subject_of(baseline)) +
              baseline_cores_text(document, document.results[document.choice->result], baseline) + "."};
}

// What another goal costs in time.
std::optional<Line> slowdown_line(const Document& document) {
  constexpr double kNotable = 1.1;
  const SearchRecord& search = *document.search;
  if (!search.baseline || (search.goal != Goal::memory && search.goal != Goal::energy)) return std::nullopt;
  const Result& baseline = document.results[*search.baseline];
  const auto ours = latency_in(document.results[document.choice->result]);
  const auto theirs = latency_in(baseline);
  if (!ours || !theirs || *ours < kNotable * *theirs) return std::nullopt;
  return Line{fmt::format("It took {}, where {} took {}; --max-latency bounds that.", time_with_unit(*ours),
                          subject_of(baseline), time_with_unit(*theirs)),
              Tone::warning};
}

// Empty unless it is the samples that leave the limit unjudged.
Page advice_on_samples(const Document& document, const LimitCheck& check) {
  if (!check.value) return {};
  if (!check.interval) return {Line{"An interval takes at least 3 samples that differ, and some figures take 5."}};
  const std::int64_t fitted = document.search->calibration_samples.value_or(0);
  return {Line{fmt::format(
      "What is shipped must keep each limit over its whole interval, so give more samples or widen the limit.{}{}",
      fitted > 0 ? fmt::format(" Those counts leave out the {} that fitted the copies.", fitted) : "",
      check.figure.starts_with("top_") ? " --max-error needs far fewer, and no --task or truth." : "")}};
}

// Those that were rejected only for a limit that could not be judged, and are not behind a choice.
std::vector<const Result*> unjudged_in(const Document& document) {
  std::vector<const Result*> unjudged = with_standing(document, Standing::rejected);
  std::erase_if(unjudged, [&](const Result* result) {
    return unjudged_limit(*result) == nullptr || (document.choice && result->candidate->ratio.value_or(2) > 1);
  });
  return unjudged;
}

// Why the best candidate of all is not the choice, if that is for a broken limit.
Page broken_lines(const Document& document) {
  for (const Result* result : with_standing(document, Standing::rejected)) {
    if (result->candidate->ratio.value_or(2) > 1 || !result->limits) continue;
    const auto check = std::ranges::find(*result->limits, Ruling::broken, &LimitCheck::ruling);
    if (check == result->limits->end()) continue;
    return {Line{fmt::format("{} is ahead of it, but {}", subject_of(*result), check->why),
                 check->open ? Tone::warning : Tone::plain}};
  }
  return {};
}

// The candidates that might have done better.
Page gap_lines(const Document& document) {
  Page page = broken_lines(document);
  if (const auto unjudged = unjudged_in(document); !unjudged.empty()) {
    const LimitCheck& check = *unjudged_limit(*unjudged.front());
    page.emplace_back(
        Line{fmt::format("{} of {}{}, ahead of it: {}", kCannotTell, subject_of(*unjudged.front()),
                         unjudged.size() > 1 ? fmt::format(" and {} more", unjudged.size() - 1) : "", check.why),
             Tone::warning});
    page = joined({page, advice_on_samples(document, check)});
  }
  if (const auto untried = std::ssize(with_standing(document, Standing::untried));
      untried > 0 && document.stop && document.stop->reason == StopReason::max_time)
    page.emplace_back(Line{fmt::format("--max-time left {} untried.", count_text(untried, "setting")), Tone::warning});
  return page;
}

// The candidates that differ from the reference in one part tell what that part costs in accuracy.
Page part_lines(const Document& document, const Result& chosen) {
  const auto& theirs = document.results[document.search->reference].model.parts;
  if (!chosen.parts || !theirs || theirs->size() != 2) return {};
  std::map<std::string, const Result*> changed;
  for (const Result& result : document.results) {
    const auto& ours = result.model.parts;
    if (!ours || ours->size() != 2 || !has_accuracy_verdict(result) ||
        ((*ours)[0] == (*theirs)[0]) == ((*ours)[1] == (*theirs)[1]))
      continue;
    const Result*& best = changed[Path((*ours)[(*ours)[0] == (*theirs)[0] ? 1 : 0]).stem()];
    if (best == nullptr || result.evaluation->comparison->difference < best->evaluation->comparison->difference)
      best = &result;
  }
  Page page{Line{"Its time goes to: " + part_shares(chosen) + "."}};
  for (const auto& [part, result] : changed) {
    const bool costs = result->evaluation->comparison->verdict == AccuracyVerdict::worse;
    page.emplace_back(Line{fmt::format("{} {} accuracy: with it alone, the wer is {}.", part,
                                       costs ? "costs" : "is not shown to cost", difference_text(*result)),
                           costs ? Tone::warning : Tone::plain});
  }
  return page;
}

Page file_lines(const Document& document, const Result& chosen) {
  const SearchRecord& search = *document.search;
  Page page;
  if (search.calibration_samples && !chosen.model.recipes)
    page.emplace_back(
        Line{fmt::format("No copy that --quantize made is shown both to keep the limits and to beat it on {}.",
                         goal_title(search.goal))});
  if (const auto& layers = chosen.model.float_layers)
    page.emplace_back(
        Line{fmt::format("It has {} of its {} in float.", layers->count, count_text(layers->of, "layer"))});
  if (search.saved) page.emplace_back(Line{"It is saved as " + *search.saved});
  if (!search.saved && chosen.model.recipes)
    page.emplace_back(Line{"Its file was not kept; add --save DIR for that.", Tone::warning});
  return page;
}

Page recommendation(const Document& document) {
  const SearchRecord& search = *document.search;
  if (search.cannot_tell) {
    const Page answer{Line{fmt::format("{} what to ship: {}", kCannotTell, *search.cannot_tell), Tone::bad}};
    const auto unjudged = unjudged_in(document);
    return unjudged.empty() ? answer
                            : joined({answer, advice_on_samples(document, *unjudged_limit(*unjudged.front()))});
  }
  if (!document.choice)
    return {Line{document.partial ? "The search was cut short, so there is no choice."
                                  : "No candidate keeps " + join(search.limits, " and ") + ".",
                 Tone::bad}};
  const Result& chosen = document.results[document.choice->result];
  const CandidateRecord& record = *chosen.candidate;
  Page page{Line{"Ship " + subject_of(chosen), Tone::good}};
  const std::string interval =
      record.interval ? fmt::format(" (95% interval {} to {})", goal_text(search.goal, record.interval->low),
                                    goal_text(search.goal, record.interval->high))
                      : "";
  page.emplace_back(Line{fmt::format("Its {} is {}{}, and it keeps {}.", goal_title(search.goal),
                                     goal_text(search.goal, record.value.value_or(0)),
                                     interval + cores_text(document, chosen), join(search.limits, " and "))});
  for (const auto& line : {gain_line(document), slowdown_line(document)}) {
    if (line) page.emplace_back(*line);
  }
  return joined(
      {page, file_lines(document, chosen), part_lines(document, chosen), kept_lines({&chosen}), gap_lines(document)});
}

void add_search_summary(Page& page, const Document& document) {
  const Result& reference = document.results[document.search->reference];
  const std::int64_t tried =
      std::ranges::count_if(document.results, [](const Result& any) { return any.status != Status::skipped; });
  page.emplace_back(Line{fmt::format("Tried {} in {}{}{}", count_text(tried, "candidate"),
                                     time_with_unit(in_nanoseconds(document.stop->elapsed_ns)),
                                     document.search->calibration_samples ? " besides quantising" : "",
                                     document.stop->reason == StopReason::max_time ? ", cut short by --max-time" : ""),
                         Tone::heading});
  if (reference.evaluation)
    page.emplace_back(
        Line{fmt::format("Quality is against {}, on {}.", subject_of(reference),
                         count_text(reference.evaluation->images, reference.generation ? "window" : "sample"))});
  if (reference.samples && reference.samples->preprocess)
    page.emplace_back(Line{preprocess_text(*reference.samples->preprocess)});
  if (const std::int64_t count = document.search->calibration_samples.value_or(0); count > 0)
    page.emplace_back(Line{fmt::format("The copies were fitted on {}, on which nothing was judged.",
                                       count_text(count, reference.generation ? "other window" : "other sample"))});
}

}  // namespace

Page tune_answer(const Document& document) { return recommendation(document); }

Page tune_summary(const Document& document) {
  Page page;
  add_candidates(page, document, worth_showing(document));
  return page;
}

Page tune_short_summary(const Document& document) {
  Page page;
  add_candidates(page, document, best_of_each_model(document));
  if (!page.empty()) page.front() = trimmed(std::get<Table>(page.front()), {"precision", "memory", "file"});
  return page;
}

Page tune_details(const Document& document) {
  Page page;
  const std::vector<const Result*> tied = with_standing(document, Standing::tied);
  if (!tied.empty()) page.emplace_back(Line{"Cannot be told from the choice", Tone::heading});
  for (const Result* result : tied) page.emplace_back(Line{subject_of(*result)});
  add_reasons(page, document, Standing::rejected, document.choice ? "Ahead of the choice, but rejected" : "Rejected");
  add_reasons(page, document, Standing::reference, "Outside the search");
  add_reasons(page, document, Standing::failed, "Did not run");
  add_reasons(page, document, Standing::untried, "Not tried to the end");

  Document shown{.warnings = document.warnings};
  if (document.choice) shown.results = {document.results[document.choice->result]};
  if (document.choice && shown.results[0].in_force && shown.results[0].in_force->code) {
    page.emplace_back(Line{
        (shown.results[0].model.parts ? "To apply it, where path is each part of " : "To apply it, where path is ") +
            document.search->saved.value_or(shown.results[0].model.recipes ? "what --save writes"
                                                                           : shown.results[0].model.source),
        Tone::heading});
    page.emplace_back(Verbatim{*shown.results[0].in_force->code});
  }
  if (document.stop) add_search_summary(page, document);
  add_warnings(page, shown);
  return page;
}

Table tune_table(const Document& document) {
  const std::string key = quality_key(document);
  Table table{{{"name"},
               {"target"},
               {"device"},
               {"status"},
               {"standing"},
               {"goal"},
               {"value", true},
               {"low", true},
               {"high", true},
               {"ratio", true},
               {"ratio_low", true},
               {"ratio_high", true},
               {"confirmed"},
               {"latency_ns", true},
               {key, true},
               {"peak_bytes", true},
               {"size_bytes", true},
               {"why"}}};
  const auto end = [](const std::optional<Bounds>& bounds, double Bounds::* which) {
    return bounds ? exact_text((*bounds).*which) : "";
  };
  for (const Result& result : document.results) {
    const CandidateRecord& record = *result.candidate;
    table.rows.push_back(
        {result.name, result.target, result.device, std::string(name_of(result.status)),
         std::string(name_of(record.standing)), std::string(name_of(document.search->goal)), exact_text(record.value),
         end(record.interval, &Bounds::low), end(record.interval, &Bounds::high), exact_text(record.ratio),
         end(record.ratio_interval, &Bounds::low), end(record.ratio_interval, &Bounds::high),
         record.confirmed ? "true" : "false", exact_text(latency_in(result)), exact_text(metric(result, key)),
         exact_text(peak_in(result)), exact_text(result.model.size_bytes), record.why.value_or("")});
  }
  add_origin_columns(table, document.results);
  return table;
}

}  // namespace nndyno

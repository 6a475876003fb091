// The views of eval and of score.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr std::size_t kListed = 5;

template <class Item>
std::span<const Item> first_few(const std::vector<Item>& items, std::size_t count = kListed) {
  return std::span(items).first(std::min(items.size(), count));
}

std::string share_text(std::optional<double> share) { return share ? fmt::format("{:.1f}%", 100 * *share) : "-"; }

std::string interval_text(const EvalRecord& evaluation, const std::string& key) {
  if (!evaluation.intervals.contains(key)) return "-";
  return share_text(evaluation.intervals.at(key).low) + " to " + share_text(evaluation.intervals.at(key).high);
}

std::string preprocess_text(const Result& result) {
  const Preprocess& preprocess = *result.evaluation->preprocess;
  std::string text =
      fmt::format("preprocessing: {} ({}, crop {}, {}, {}, ", preprocess.preset, name_of(preprocess.framing),
                  preprocess.crop, name_of(preprocess.filter), name_of(preprocess.channels));
  text += preprocess.raw_bytes ? "pixels as they are)"
                               : fmt::format("mean {}, deviation {})", fmt::join(preprocess.mean, ","),
                                             fmt::join(preprocess.deviation, ","));
  if (result.inputs && !result.inputs->empty()) text += " to " + type_text(result.inputs->front());
  if (result.evaluation->label_offset) text += fmt::format("; label offset {}", *result.evaluation->label_offset);
  if (result.evaluation->output) text += "; output " + shortened(*result.evaluation->output);
  return text;
}

std::string left_out_text(const EvalRecord& evaluation) {
  return evaluation.left_out > 0 ? fmt::format(", with {} left out", evaluation.left_out) : "";
}

void add_figures(Page& page, const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  if (evaluation.classes.empty()) return;
  const TaskKind& kind = task_kind(evaluation.task);
  Table table;
  table.rows.emplace_back();
  if (kind.metrics_have_intervals) table = {{{"figure"}, {"accuracy", true}, {"95% interval", true}}};
  for (const std::string& key : kind.metrics) {
    if (!kind.metrics_have_intervals) {
      table.columns.push_back({key, true});
      table.rows.front().push_back(share_text(metric(result, key)));
    } else {
      table.rows.push_back({key, share_text(metric(result, key)), interval_text(evaluation, key)});
    }
  }
  page.emplace_back(std::move(table));

  Table worst{{{"worst classes"}, {kind.counted, true}, {evaluation.headline(), true}}};
  for (const ClassAccuracy& each : first_few(evaluation.classes)) {
    worst.rows.push_back({shortened(each.name), std::to_string(each.count), share_text(each.value)});
  }
  page.emplace_back(std::move(worst));
  Table confusions{{{"commonest confusions"}, {"taken for"}, {"images", true}}};
  for (const Confusion& each : first_few(evaluation.confusions)) {
    confusions.rows.push_back({shortened(each.truth), shortened(each.answer), std::to_string(each.count)});
  }
  if (!confusions.rows.empty()) page.emplace_back(std::move(confusions));
}

Line budget_line(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const std::string key = evaluation.headline();
  std::string text =
      fmt::format("budget: reached {} of {} images in {} of {}", evaluation.reached, evaluation.images,
                  duration_text(evaluation.spent_ns.value_or(Duration{})), duration_text(*evaluation.budget_ns));
  if (metric(result, key)) {
    text += fmt::format("; {} is {} over those, and {} over all", key, share_text(metric(result, key + "_reached")),
                        result.fault ? "unknown" : share_text(metric(result, key)));
  }
  return {text, evaluation.reached < evaluation.images ? Tone::warning : Tone::plain};
}

void add_comparison(Page& page, const EvalRecord& evaluation) {
  const AccuracyComparison& comparison = *evaluation.comparison;
  if (comparison.difference && comparison.verdict) {
    const bool clear = comparison.verdict != AccuracyVerdict::inconclusive;
    std::string text = fmt::format("against the first: {}; {} {:+.2f} points",
                                   clear ? name_of(*comparison.verdict) : "no difference shown", evaluation.headline(),
                                   100 * *comparison.difference);
    if (const auto& bounds = comparison.interval) {
      text += fmt::format(" (95%: {:+.2f} to {:+.2f})", 100 * bounds->low, 100 * bounds->high);
    }
    if (comparison.p_value && comparison.gained && comparison.lost) {
      text +=
          fmt::format("; {} gained, {} lost, p = {:.2g}", *comparison.gained, *comparison.lost, *comparison.p_value);
    }
    page.emplace_back(Line{text, !clear ? Tone::plain : *comparison.difference > 0 ? Tone::good : Tone::bad});
  }
  page.emplace_back(Line{fmt::format("its answer differs from the first's on {} of {}", comparison.flip_count,
                                     count_text(comparison.images, "image"))});
  if (comparison.flips.empty()) return;
  Table table{{{"image"}, {"the first said"}, {"this said"}}};
  if (comparison.flips.front().truth) table.columns.push_back({"truth"});
  for (const Flip& flip : first_few(comparison.flips)) {
    table.rows.push_back({shortened(flip.image), shortened(flip.baseline), shortened(flip.answer)});
    if (table.columns.size() > 3) table.rows.back().push_back(shortened(flip.truth.value_or("")));
  }
  page.emplace_back(std::move(table));
}

Line check_line(const EvalRecord& evaluation) {
  const PreprocessCheck& check = *evaluation.check;
  const std::string start =
      fmt::format("preprocessing check on {}, where {} is {}: ", count_text(check.images, "image"),
                  evaluation.headline(), share_text(check.current));
  if (!check.clearly_better || check.trials.empty()) {
    return {start + fmt::format("none of {} other settings does clearly better", check.trials.size()), Tone::good};
  }
  const PreprocessTrial& best = check.trials.front();
  return {start + fmt::format("{} does clearly better, with {}", best.flags, share_text(best.value)), Tone::warning};
}

void add_result(Page& page, const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  std::string heading = subject_of(result) + ": ";
  if (evaluation.reached < evaluation.images) heading += fmt::format("{} of ", evaluation.reached);
  heading += count_text(evaluation.images, "image") + left_out_text(evaluation);
  if (result.latency) heading += ", median " + duration_text(result.latency->median_ns);
  page.emplace_back(Line{heading, Tone::heading});
  if (evaluation.preprocess) page.emplace_back(Line{preprocess_text(result)});
  if (evaluation.budget_ns) page.emplace_back(budget_line(result));
  if (evaluation.check) page.emplace_back(check_line(evaluation));
  add_figures(page, result);
  if (evaluation.comparison) add_comparison(page, evaluation);
}

void add_summary(Page& page, const Document& document, const std::string& key) {
  const TimeUnit unit = TimeUnit::of(document);
  Table table{{{"model"},
               {"target"},
               {key, true},
               {"95% interval", true},
               {"agreement", true},
               {"median " + unit.name, true},
               {"time ratio", true},
               {"Pareto front"}}};
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    table.rows.push_back({result.name, result.target, share_text(metric(result, key)),
                          interval_text(*result.evaluation, key), share_text(metric(result, "agreement")),
                          result.latency ? unit(result.latency->median_ns) : "-",
                          result.comparison ? figure_text(result.comparison->ratio) : "-",
                          !result.evaluation->pareto   ? "-"
                          : *result.evaluation->pareto ? "yes"
                                                       : "no"});
  }
  page.emplace_back(Line{"side by side", Tone::heading});
  page.emplace_back(std::move(table));
  page.emplace_back(
      Line{"Each time is from one process, so it has no interval; `nndyno bench` gives a verdict on speed."});
}

Line accuracy_line(const Result& result, const std::string& key) {
  const EvalRecord& evaluation = *result.evaluation;
  Line line{fmt::format("{}: {} {}", subject_of(result), key, share_text(metric(result, key)))};
  if (evaluation.intervals.contains(key)) line.text += " (95% interval " + interval_text(evaluation, key) + ")";
  if (result.latency) line.text += " at " + duration_text(result.latency->median_ns);
  line.text += left_out_text(evaluation);
  const auto verdict = evaluation.comparison ? evaluation.comparison->verdict : std::nullopt;
  if (verdict == AccuracyVerdict::better || verdict == AccuracyVerdict::worse) {
    line.text += fmt::format(", {} than the baseline", name_of(*verdict));
    line.tone = verdict == AccuracyVerdict::better ? Tone::good : Tone::warning;
  }
  return line;
}

const EvalRecord* any_evaluation(const Document& document) {
  const auto found =
      std::ranges::find_if(document.results, [](const Result& each) { return each.evaluation.has_value(); });
  return found == document.results.end() ? nullptr : &*found->evaluation;
}

}  // namespace

Page eval_answer(const Document& document) {
  constexpr std::size_t kMostLines = 8;
  std::multimap<double, Line, std::greater<>> lines;  // the most accurate first
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    const std::string key = result.evaluation->classes.empty() ? "agreement" : result.evaluation->headline();
    if (const auto value = metric(result, key)) lines.emplace(*value, accuracy_line(result, key));
  }
  Page page = failure_lines(document);
  for (const auto& [value, line] : lines) {
    if (page.size() < kMostLines) page.emplace_back(line);
  }
  return page;
}

Page eval_page(const Document& document) {
  Page page;
  for (const Result& result : document.results) {
    if (result.evaluation) add_result(page, result);
  }
  if (const EvalRecord* evaluation = any_evaluation(document)) {
    if (document.command == "eval" && document.results.size() > 1) add_summary(page, document, evaluation->headline());
    if (!evaluation->broken.empty()) {
      page.emplace_back(
          Line{"passed over " + count_text(std::ssize(evaluation->broken), "broken image"), Tone::warning});
      for (const std::string& each : first_few(evaluation->broken, 20)) page.emplace_back(Line{"  " + each});
    }
  }
  add_problems(page, document);
  return page;
}

Table eval_table(const Document& document) {
  const EvalRecord* any = any_evaluation(document);
  std::vector<std::string> keys = task_kind(any != nullptr ? any->task : VisionTask()).metrics;
  keys.emplace_back("agreement");
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}, {"images", true}, {"reached", true}, {"median_ns", true}}};
  for (const std::string& key : keys) table.columns.push_back({key, true});
  for (const Result& result : document.results) {
    auto& row = table.rows.emplace_back(
        std::vector<std::string>{result.name, result.target, result.device, std::string(name_of(result.status))});
    if (!result.evaluation) continue;
    row.insert(row.end(), {std::to_string(result.evaluation->images), std::to_string(result.evaluation->reached),
                           result.latency ? exact_text(result.latency->median_ns) : ""});
    for (const std::string& key : keys) row.push_back(exact_text(metric(result, key)));
  }
  return table;
}

}  // namespace nndyno

// The views of eval and of score.
#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/accuracy.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/speech.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/document.h"
#include "nndyno/result/in_force.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

constexpr std::size_t kListed = 5;

template <class Item>
std::span<const Item> first_few(const std::vector<Item>& items, std::size_t count = kListed) {
  return std::span(items).first(std::min(items.size(), count));
}

// "images"
std::string samples_word(const Result& result) { return sample_count_text(result, 2).substr(2); }

std::string preparation_line(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  std::vector<std::string> parts;
  if (result.samples && result.samples->preparation) parts.push_back(*result.samples->preparation);
  if (evaluation.preprocess) {
    parts.push_back(preprocess_text(*evaluation.preprocess));
    if (result.inputs && !result.inputs->empty()) parts.back() += " to " + type_text(result.inputs->front());
  } else if (result.samples && result.samples->fixed_shapes) {
    parts.emplace_back(*result.samples->fixed_shapes ? "fixed shapes" : "dynamic shapes");
  }
  if (evaluation.label_offset) parts.push_back(fmt::format("label offset {}", *evaluation.label_offset));
  if (evaluation.output) parts.push_back("output " + shortened(*evaluation.output));
  return join(parts, "; ");
}

std::string left_out_text(const EvalRecord& evaluation) {
  return evaluation.left_out > 0 ? fmt::format(", with {} left out", evaluation.left_out) : "";
}

// Whether the output that `agree` took for classes is a vector of features.
bool gives_hidden_states(const Result& result) {
  if (!lacks_truth(result) || !result.outputs) return false;
  const auto output = std::ranges::find_if(*result.outputs, [&](const TensorInfo& any) {
    return result.evaluation->output ? any.name == result.evaluation->output : is_float(any.dtype);
  });
  return output != result.outputs->end() && is_named(*output, {"hidden", "embed", "feature", "pooler"});
}

// Features have no best class. With two classes, the right one is always among the best two.
bool says_nothing(const Result& result, const std::string& key) {
  if (key == "agreement" || key == "kl") return gives_hidden_states(result);
  const auto rank = key.starts_with("top_") ? parse_integer(key.substr(4)) : std::nullopt;
  return rank > 1 && rank >= std::ssize(result.evaluation->classes) && metric(result, key) == 1.0;
}

Table figures_table(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const TaskKind& kind = task_kind(evaluation.task);
  if (evaluation.classes.empty() && !(kind.against_first && evaluation.comparison) && !kind.writes_words) return {};
  Table table;
  table.rows.emplace_back();
  if (kind.metrics_have_intervals)
    table = {{{"figure"}, {kind.compares_with_first() ? "value" : "accuracy", true}, {"95% interval", true}}};
  for (const std::string& key : kind.metrics) {
    if (!kind.metrics_have_intervals) {
      table.columns.push_back({key, true});
      table.rows.front().push_back(metric_text(result, key));
    } else if (metric(result, key) && !says_nothing(result, key)) {
      table.rows.push_back({key, metric_text(result, key), interval_text(evaluation, key)});
    }
  }
  return table;
}

void add_figures(Page& page, const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const TaskKind& kind = task_kind(evaluation.task);
  const Table figures = figures_table(result);
  if (figures.rows.empty()) return;
  page.emplace_back(figures);

  Table worst{{{"worst classes"},
               {kind.counted.empty() ? samples_word(result) : kind.counted, true},
               {evaluation.headline(), true}}};
  for (const ClassAccuracy& each : first_few(evaluation.classes)) {
    if (each.value == 1) break;
    worst.rows.push_back({shortened(each.name), std::to_string(each.count), accuracy_text(each.value)});
  }
  if (!worst.rows.empty()) page.emplace_back(std::move(worst));
  Table confusions{
      {{"commonest confusions"}, {"taken for"}, {kind.counted.empty() ? samples_word(result) : kind.counted, true}}};
  for (const Confusion& each : first_few(evaluation.confusions)) {
    confusions.rows.push_back({shortened(each.truth), shortened(each.answer), std::to_string(each.count)});
  }
  if (!confusions.rows.empty()) page.emplace_back(std::move(confusions));
}

void add_worst_samples(Page& page, const Result& result) {
  if (task_kind(result.evaluation->task).writes_words)
    return add_aligned_words(page, *result.evaluation->worst, kListed);
  const auto& [figure, samples] = *result.evaluation->worst;
  Table table{{{"worst " + samples_word(result)}, {figure, true}}};
  const bool truths = std::ranges::any_of(samples, [](const WorstSample& each) { return each.truth.has_value(); });
  const bool answers = std::ranges::any_of(samples, [](const WorstSample& each) { return each.answer.has_value(); });
  if (truths) table.columns.push_back({"truth"});
  if (answers) table.columns.push_back({"answer"});
  for (const WorstSample& each : first_few(samples)) {
    if (figure == "cosine" && score_text(figure, each.value) == score_text(figure, 1)) break;
    auto& row = table.rows.emplace_back(std::vector{shortened(each.sample, 50), score_text(figure, each.value)});
    if (truths) row.push_back(shortened(each.truth.value_or(""), 30));
    if (answers) row.push_back(shortened(each.answer.value_or(""), 30));
  }
  if (!table.rows.empty()) page.emplace_back(std::move(table));
}

Line budget_line(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const std::string key = evaluation.headline();
  std::string text = fmt::format("budget: reached {} of {} {} in {} of {}", evaluation.reached, evaluation.images,
                                 samples_word(result), duration_text(evaluation.spent_ns.value_or(Duration{})),
                                 duration_text(*evaluation.budget_ns));
  if (metric(result, key)) {
    text += fmt::format("; {} is {} over those, and {} over all", key, accuracy_text(metric(result, key + "_reached")),
                        result.fault ? "unknown" : accuracy_text(metric(result, key)));
  }
  return {text, evaluation.reached < evaluation.images ? Tone::warning : Tone::plain};
}

Line difference_line(const Document& document, const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const Result& first = document.results.at(evaluation.comparison->baseline.value_or(0));
  const Labeller name = labeller_of(document);
  if (const auto& cause = evaluation.comparison->cannot_tell)
    return void_line("quality", name(result), name(first), *cause);
  const AccuracyVerdict verdict = *evaluation.comparison->verdict;
  const auto borderline = borderline_text(result);
  return {fmt::format("{}: against {}, the {} of {} {} {}{}{}", accuracy_verdict(result), name(first),
                      evaluation.headline(), name(result), verdict == AccuracyVerdict::inconclusive ? "measured" : "is",
                      difference_text(result), borderline ? ", but the exact test gives " + *borderline : "",
                      left_out_text(evaluation)),
          verdict == AccuracyVerdict::inconclusive ? Tone::plain
          : verdict == AccuracyVerdict::better     ? Tone::good
                                                   : Tone::warning};
}

void add_comparison(Page& page, const Document& document, const Result& result) {
  const bool against_first = task_kind(result.evaluation->task).compares_with_first();
  const AccuracyComparison& comparison = *result.evaluation->comparison;
  if (has_accuracy_verdict(result)) page.emplace_back(difference_line(document, result));
  if (comparison.p_value && comparison.gained && comparison.lost) {
    page.emplace_back(Line{fmt::format("against the first: {} gained, {} lost, p = {:.2g}", *comparison.gained,
                                       *comparison.lost, *comparison.p_value)});
  }
  if (against_first && comparison.flips.empty()) return;
  page.emplace_back(Line{fmt::format("its answer differs from the first's on {} of {}", comparison.flip_count,
                                     sample_count_text(result, comparison.images))});
  if (comparison.flips.empty()) return;
  Table table{{{sample_count_text(result, 1).substr(2)}, {"the first said"}, {"this said"}}};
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
                  evaluation.headline(), accuracy_text(check.current));
  if (!check.clearly_better || check.trials.empty()) {
    return {start + fmt::format("none of {} other settings does clearly better", check.trials.size()), Tone::good};
  }
  const PreprocessTrial& best = check.trials.front();
  return {start + fmt::format("{} does clearly better, with {}", best.flags, accuracy_text(best.value)), Tone::warning};
}

void add_result(Page& page, const Document& document, const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  std::string heading = subject_of(result) + ": ";
  if (evaluation.reached < evaluation.images) heading += fmt::format("{} of ", evaluation.reached);
  heading += sample_count_text(result, evaluation.images) + left_out_text(evaluation);
  if (result.latency) heading += ", median " + duration_text(result.latency->median_ns);
  if (result.latency && result.latency->count + 1 < evaluation.reached)
    heading += fmt::format(" over {} timed", result.latency->count);
  if (task_kind(evaluation.task).against_first && !evaluation.comparison && result.status == Status::ok)
    heading += ", the reference";
  page.emplace_back(Line{heading, Tone::heading});
  if (const std::string line = preparation_line(result); !line.empty()) page.emplace_back(Line{line});
  if (evaluation.reading) page.emplace_back(Line{"read as: " + *evaluation.reading});
  if (evaluation.budget_ns) page.emplace_back(budget_line(result));
  if (evaluation.check) page.emplace_back(check_line(evaluation));
  add_figures(page, result);
  if (evaluation.worst) add_worst_samples(page, result);
  if (evaluation.comparison) add_comparison(page, document, result);
}

const EvalRecord* any_evaluation(const Document& document) {
  const auto found =
      std::ranges::find_if(document.results, [](const Result& each) { return each.evaluation.has_value(); });
  return found == document.results.end() ? nullptr : &*found->evaluation;
}

bool is_of_language(const Document& document) {
  return any_evaluation(document) != nullptr && task_kind(any_evaluation(document)->task).decodes;
}

Table side_by_side(const Document& document, const std::string& key) {
  const TimeUnit unit = TimeUnit::of(document);
  const std::string& second = task_kind(any_evaluation(document)->task).beside;
  Table table{{label_column(document),
               {key, true},
               {"95% interval", true},
               {second, true},
               {"median " + unit.name, true},
               {"speed", true},
               {"Pareto front"}}};
  std::vector<const Result*> scored;
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    scored.push_back(&result);
    table.rows.push_back({label_of(document, result), metric_text(result, key), interval_text(*result.evaluation, key),
                          says_nothing(result, second) ? "-" : metric_text(result, second),
                          result.latency ? unit(result.latency->median_ns) : "-",
                          result.comparison ? speed_cells(Ratio::of(*result.comparison)).front() : "-",
                          !result.evaluation->pareto   ? "-"
                          : *result.evaluation->pareto ? "yes"
                                                       : "no"});
  }
  add_precision_column(table, scored);
  return trimmed(table);
}

// The main figure of each, and the few others that tell most.
Table brief_table(const Document& document, const std::string& main) {
  const TimeUnit unit = TimeUnit::of(document);
  std::vector<std::string> keys{"relative_error",    "top_5",    "AP50", "pixel_accuracy", "cer", "real_time_factor",
                                "neighbour_overlap", "agreement"};
  std::erase(keys, main);
  Table table{{label_column(document), {main, true}, {"95% interval", true}}};
  for (const std::string& key : keys) table.columns.push_back({key, true});
  table.columns.push_back({"median " + unit.name, true});
  std::vector<const Result*> scored;
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    scored.push_back(&result);
    const EvalRecord& evaluation = *result.evaluation;
    // Its likeness to itself is no news.
    const auto is_trivial = [&](const std::string& key) {
      return !evaluation.comparison && (lacks_truth(result) || evaluation.stands_in || key == "agreement") &&
             key != "real_time_factor";
    };
    auto& row = table.rows.emplace_back(1, label_of(document, result));
    if (is_trivial(main) && result.status == Status::ok) {
      row.insert(row.end(), {"reference", ""});
    } else {
      row.insert(row.end(), {metric_text(result, main), interval_text(evaluation, main)});
    }
    for (const std::string& key : keys)
      row.push_back(is_trivial(key) || says_nothing(result, key) ? "" : metric_text(result, key));
    row.push_back(result.latency ? unit(result.latency->median_ns) : "-");
  }
  add_precision_column(table, scored);
  return trimmed(table, {"agreement", "cer", "top_5", "pixel_accuracy", "AP50", "neighbour_overlap"});
}

Line accuracy_line(const Result& result) {
  const EvalRecord& evaluation = *result.evaluation;
  const std::string key = main_key(result);
  std::string text = fmt::format("{}: {} {}", subject_of(result), key, metric_text(result, key));
  if (const std::string interval = interval_text(evaluation, key); interval != "-")
    text += " (95% interval " + interval + ")";
  text += " on " + (evaluation.reached < evaluation.images ? fmt::format("{} of ", evaluation.reached) : "");
  text += sample_count_text(result, evaluation.images) + left_out_text(evaluation);
  return {task_kind(evaluation.task).writes_words && evaluation.reading ? text + ", by " + *evaluation.reading : text};
}

// Without this, a limit that was kept would look like one that was never applied.
Page limits_kept(const Document& document) {
  const std::vector<std::string> limits = bounds_in(document);
  if (limits.empty() || !passed(document)) return {};
  const auto results = mapped(document.results, [](const Result& result) { return &result; });
  if (asked_of(document).against) return kept_lines(results);
  return joined({{Line{"passed: no result breaks " + join(limits, " and "), Tone::good}}, kept_lines(results)});
}

}  // namespace

namespace {

// One model broke a limit against itself, on targets that differ in precision.
Page fp32_lines(const Document& document) {
  for (const Result& result : document.results) {
    if (result.status == Status::ok || result.cannot_tell() || !result.limits || !result.evaluation ||
        !result.evaluation->comparison)
      continue;
    const Result& baseline = document.results.at(result.evaluation->comparison->baseline.value_or(0));
    if (baseline.model.sha256 != result.model.sha256 || is_lowered(baseline.in_force) == is_lowered(result.in_force))
      continue;
    const Result& lowered = is_lowered(result.in_force) ? result : baseline;
    if (lowered.runtime && lowered.runtime->fp32 == false && !lowered.runtime->fp16)
      return {Line{fmt::format("{} computed in {}; its option fp32 compares like with like", lowered.target,
                               lowered.in_force->precision)}};
  }
  return {};
}

}  // namespace

// A test for a difference leads, since two figures side by side would suggest one that it may not show.
Page eval_answer(const Document& document) {
  if (is_of_language(document)) return joined({limits_kept(document), lm_answer(document), fp32_lines(document)});
  constexpr std::size_t kMostLines = 8;
  Page differences;
  Page unshown;
  Page figures;
  Page speeds;
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    if (has_accuracy_verdict(result) && result.evaluation->comparison->cannot_tell) {
      if (!result.cannot_tell()) differences.insert(differences.begin(), difference_line(document, result));
      continue;
    }
    if (has_accuracy_verdict(result) && !lacks_truth(result)) {
      const bool shown = result.evaluation->comparison->verdict != AccuracyVerdict::inconclusive;
      // A broken limit has given the interval, and how far the samples settle it.
      if (shown || !result.limits || result.status == Status::ok)
        (shown ? differences : unshown).emplace_back(difference_line(document, result));
    }
    if ((lacks_truth(result) ? result.evaluation->comparison.has_value() : !has_accuracy_verdict(result)) &&
        metric(result, main_key(result)))
      figures.emplace_back(accuracy_line(result));
    if (result.samples && (result.samples->chunk_ns || document.results.size() == 1 || lacks_truth(result)))
      std::ranges::move(speech_lines(result), std::back_inserter(speeds));
  }
  Page page = joined(
      {limits_kept(document), failure_lines(document), fp32_lines(document), differences, unshown, figures, speeds});
  // Whatever is cut must be in the table, or among the problems.
  const auto voids = std::ranges::count_if(document.results, [](const Result& any) {
    return has_accuracy_verdict(any) && any.evaluation->comparison->cannot_tell;
  });
  page.resize(std::min(page.size(), kMostLines + voids));
  return page;
}

Page eval_summary(const Document& document) {
  if (is_of_language(document)) return lm_summary(document);
  const EvalRecord* evaluation = any_evaluation(document);
  if (evaluation == nullptr || document.results.size() < 2) return {};
  const bool blind = std::ranges::any_of(document.results, cosine_is_blind);
  return {side_by_side(document, blind ? "relative_error" : evaluation->headline()),
          Line{"Each time is from one process, so it has no interval; `nndyno bench` gives a verdict on speed."},
          Line{"The speed is a rough ratio from the turns that the models took, and not that of the medians."},
          Line{"The Pareto front goes by the figures as measured, whether or not a difference is shown."}};
}

Outline eval_brief(const Document& document) {
  Outline brief{eval_answer(document), {}, brief_problems(document)};
  const auto first =
      std::ranges::find_if(document.results, [](const Result& any) { return any.evaluation.has_value(); });
  if (first == document.results.end()) return brief;
  if (is_of_language(document)) {
    brief.summary = {trimmed(std::get<Table>(lm_summary(document).back()))};
  } else if (document.results.size() > 1) {
    const bool blind = std::ranges::any_of(document.results, cosine_is_blind);
    brief.summary = {brief_table(document, blind ? "relative_error" : main_key(*first))};
  } else if (const Table figures = figures_table(*first); !figures.rows.empty()) {
    brief.summary = {figures};
  }
  for (const Result& result : document.results) {
    const auto add = [&](Line line) {
      if (document.results.size() > 1) line.text.insert(0, label_of(document, result) + ": ");
      brief.summary.emplace_back(std::move(line));
    };
    if (result.evaluation && result.evaluation->budget_ns) add(budget_line(result));
    if (result.evaluation && result.evaluation->check) add(check_line(*result.evaluation));
  }
  return brief;
}

Page eval_details(const Document& document) {
  Page page;
  const EvalRecord* evaluation = is_of_language(document) ? nullptr : any_evaluation(document);
  for (const Result& result : document.results) {
    if (evaluation != nullptr && result.evaluation) add_result(page, document, result);
  }
  if (evaluation != nullptr && !evaluation->broken.empty()) {
    page.emplace_back(Line{"passed over " + count_text(std::ssize(evaluation->broken),
                                                       evaluation->preprocess ? "broken image" : "broken sample"),
                           Tone::warning});
    for (const std::string& each : first_few(evaluation->broken, 20)) page.emplace_back(Line{each});
  }
  add_problems(page, document);
  return page;
}

Table eval_table(const Document& document) {
  const EvalRecord* any = any_evaluation(document);
  std::vector<std::string> keys = task_kind(any != nullptr ? any->task : EvalRecord().task).metrics;
  // Columns that were released keep their places.
  if (std::ranges::count(keys, "agreement") == 0) keys.insert(std::ranges::find(keys, "macro_f1"), "agreement");
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}, {"images", true}, {"reached", true}, {"median_ns", true}}};
  for (const std::string& key : keys) table.columns.push_back({key, true});
  for (const Result& result : document.results) {
    auto& row = table.rows.emplace_back(identity_cells(result));
    if (!result.evaluation) continue;
    row.insert(row.end(), {std::to_string(result.evaluation->images), std::to_string(result.evaluation->reached),
                           result.latency ? exact_text(result.latency->median_ns) : ""});
    for (const std::string& key : keys) row.push_back(exact_text(metric(result, key)));
  }
  add_origin_columns(table, document.results);
  return table;
}

}  // namespace nndyno

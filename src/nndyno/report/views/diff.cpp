#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/os/file.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/effects.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostLayers = 5;
constexpr std::size_t kMostNames = 4;

// The share is of the elements that are numbers on both sides.
std::string relative_cell(const LayerError& error) {
  return share_text(error.relative) + (error.unmatched > 0 ? fmt::format(", {} unmatched", error.unmatched) : "");
}

std::string some_names(const std::vector<std::string>& names) {
  return some_of(mapped(names, [](const std::string& name) { return shortened(name); }), kMostNames);
}

std::string error_text(const LayerError& error) {
  if (error.unmatched > 0)
    return count_text(error.unmatched, "NaN, infinity or string", "NaNs, infinities or strings") +
           " that the other side lacks";
  return fmt::format("an error of {}, at most {:.3g} in one element", share_text(error.relative), error.max_abs);
}

std::string evidence_text(const Culprit& culprit) {
  const std::string error = culprit.error ? error_text(*culprit.error) : "another shape or type than the reference";
  if (culprit.evidence == Evidence::estimated && !culprit.together_with.empty())
    return fmt::format("It adds little error of its own, but magnifies what it gets from {}. Its output has {}.",
                       some_names(culprit.together_with), error);
  if (culprit.evidence == Evidence::estimated)
    return fmt::format(
        "It is the first at which the error leaps: it has {}. It was not run alone, so this is an estimate.", error);
  if (culprit.together_with.empty()) return fmt::format("Run alone on the reference's inputs, it gives {}.", error);
  return fmt::format("It is right alone, but run unwatched together with {} it gives {}.",
                     some_names(culprit.together_with), error);
}

// "same" is only for what rounding in float32 explains, or the user's own tolerance allows.
Line passing_line(const LayerDiff& diff, const std::string& layers) {
  constexpr double kRounding = 1e-3;
  const std::string rest = fmt::format("{} compared, and none adds more error than its tolerance", layers);
  if (diff.outputs.empty()) return {"outputs not compared: " + rest, Tone::warning};
  const auto nan = [](const LayerRecord& output) { return output.total.reference.nan > 0; };
  const LayerRecord& worst =
      *std::ranges::max_element(diff.outputs, {}, [](const LayerRecord& output) { return output.total.relative; });
  const bool tolerance_given = worst.tolerance.relative == 0 && worst.tolerance.share == 0;
  if (worst.total.relative > kRounding) {
    const std::string found = fmt::format("the outputs differ by {}, at most {:.3g}; {}",
                                          share_text(worst.total.relative), worst.total.max_abs, rest);
    if (tolerance_given) return {"same within the tolerance given: " + found, Tone::good};
    return {"within tolerance: " + found, Tone::warning};
  }
  if (std::ranges::any_of(diff.outputs, nan)) return {"NaN in the outputs of both sides: " + rest, Tone::warning};
  return {"same: " + rest, Tone::good};
}

bool is_wrong_constant(const LayerRecord& output) { return output.type == "constant" && !output.total.passes; }

void add_verdict(Page& page, const Result& result) {
  const LayerDiff& diff = *result.diff;
  const std::string layers = count_text(std::ssize(diff.layers), "layer");
  const bool has_limit = diff.effects && diff.effects->keep_float;
  if (has_limit) add_float_set(page, result);
  if (diff.effects && !has_limit) add_most_harmful(page, *diff.effects);
  // Beside the layers to keep in float, one that only magnifies their error would read as a second answer.
  if (const auto& culprit = result.culprit; culprit && (!has_limit || culprit->evidence != Evidence::estimated)) {
    page.emplace_back(Line{
        fmt::format("culprit: {} ({}), which computes {}", culprit->node, culprit->type, shortened(culprit->tensor)),
        Tone::bad});
    if (const auto layer = std::ranges::find(diff.layers, culprit->node, &LayerRecord::node);
        layer != diff.layers.end() && layer->module_) {
      page.emplace_back(Line{"In PyTorch it is " + shortened(*layer->module_) + "."});
    }
    page.emplace_back(Line{evidence_text(*culprit)});
    const auto others = std::ranges::count(diff.layers, true, &LayerRecord::at_fault) - 1;
    if (others > 0)
      page.emplace_back(
          Line{fmt::format("Of {}, {} more {} beyond the tolerance.", layers, others, others == 1 ? "is" : "are")});
  } else if (has_limit || result.fault) {
    // The limit, or what stopped the command, takes the place of the tolerance's verdict.
  } else if (const auto constant = std::ranges::find_if(diff.outputs, is_wrong_constant);
             constant != diff.outputs.end()) {
    page.emplace_back(Line{
        fmt::format("differ: the constant output {} is beyond the tolerance", shortened(constant->node)), Tone::bad});
  } else if (result.status == Status::wrong_output) {
    page.emplace_back(Line{
        fmt::format("differ: the outputs are beyond the tolerance, but of {} no one is at fault; small errors add up",
                    layers),
        Tone::bad});
  } else if (!diff.not_compared.empty()) {
    page.emplace_back(
        Line{fmt::format("incomplete: no fault in the {} compared, but some are missing", layers), Tone::bad});
  } else {
    page.emplace_back(passing_line(diff, layers));
  }
  for (const std::string& gap : diff.not_compared) page.emplace_back(Line{gap, Tone::bad});
  if (diff.changed_by_watching.value_or(false))
    page.emplace_back(Line{"Watching the layers changed the outputs: it undoes fusions.", Tone::warning});
}

std::string notes_of(const LayerRecord& layer) {
  if (layer.mismatch) return *layer.mismatch;
  std::vector<std::string> notes;
  const auto note = [&](std::int64_t count, const char* what) {
    if (count > 0) notes.push_back(fmt::format("{} {}", count, what));
  };
  note(layer.total.candidate.nan, "NaN");
  note(layer.total.candidate.infinite, "infinite");
  note(layer.total.reference.nan, "NaN in the reference");
  note(layer.total.reference.infinite, "infinite in the reference");
  note(layer.total.candidate.saturated, "saturated");
  return join(notes);
}

void add_measures(std::vector<std::string>& row, const LayerRecord& layer, const std::string& verdict) {
  const LayerError& error = layer.total;
  const std::string notes = notes_of(layer);
  row.insert(row.end(), {relative_cell(error), fmt::format("{:.3g}", error.max_abs),
                         error.snr_db ? fmt::format("{:.1f}", *error.snr_db) : "-",
                         error.cosine ? fmt::format("{:.4f}", *error.cosine) : "-",
                         verdict + (verdict.empty() || notes.empty() ? "" : ", ") + notes});
}

Table with_measures(std::vector<Column> columns) {
  columns.insert(columns.end(),
                 {{"total error", true}, {"max abs", true}, {"SNR dB", true}, {"cosine", true}, {"notes"}});
  return {std::move(columns)};
}

Table worst_layers(const LayerDiff& diff) {
  Table table = with_measures({{"worst layers"}, {"type"}, {"own error", true}});
  const bool modules = std::ranges::any_of(diff.layers, [](const LayerRecord& any) { return any.module_.has_value(); });
  if (modules) table.columns.insert(table.columns.begin() + 1, {"module"});
  for (std::size_t i = 0; i < std::min(diff.ranking.size(), kMostLayers); ++i) {
    const LayerRecord& layer = diff.layers.at(diff.ranking[i]);
    auto& row = table.rows.emplace_back(
        std::vector{shortened(layer.node), layer.type, layer.own ? relative_cell(*layer.own) : "-"});
    if (modules) row.insert(row.begin() + 1, shortened(layer.module_.value_or("-")));
    add_measures(row, layer, layer.at_fault ? "at fault" : "");
  }
  return table;
}

Table outputs_table(const LayerDiff& diff) {
  Table table = with_measures({{"output"}});
  // With --max-error, a verdict by the tolerance could contradict the one by the user's limit.
  const bool judged = !diff.effects || !diff.effects->keep_float;
  for (const LayerRecord& output : diff.outputs) {
    const char* verdict = output.total.passes ? "agrees" : "differs";
    add_measures(table.rows.emplace_back(1, shortened(output.reference.name)), output, judged ? verdict : "");
  }
  return table;
}

void add_worst_layers(Page& page, const Result& reference, const Result& result) {
  const LayerDiff& diff = *result.diff;
  std::string heading = fmt::format("{} against the reference, {}", subject_of(result), subject_of(reference));
  if (diff.runs > 1)
    heading += fmt::format("; the worst of {} runs, input {} at step {}", diff.runs, diff.input, diff.step);
  page.insert(page.end(), {Line{heading, Tone::heading}, worst_layers(diff)});
}

void add_unpaired(Page& page, const LayerDiff& diff) {
  if (!diff.only_in_reference.empty())
    page.emplace_back(Line{"Only in the reference: " + some_names(diff.only_in_reference)});
  if (!diff.only_in_candidate.empty())
    page.emplace_back(Line{"Only in the candidate: " + some_names(diff.only_in_candidate)});
}

void add_extract(Page& page, const LayerDiff& diff) {
  if (const auto& extract = diff.extract) {
    page.emplace_back(Line{fmt::format("Saved {} as {}, with its inputs and expected output in {}.",
                                       count_text(extract->operators, "operator"), extract->model,
                                       Path(extract->expected).parent_path().string())});
  }
}

std::vector<std::string> effect_cells(const LayerEffect& layer) {
  return {exact_text(layer.effect), exact_text(layer.error), layer.keep_float ? "yes" : "no", name_list(layer.exclude)};
}

// Each goes into its layer's row. One whose tensor was not compared gets a row of its own.
void add_effect_columns(Table& table, std::size_t first_row, const Effects& effects) {
  const auto column = [&](const char* title) {
    return std::ranges::find(table.columns, title, &Column::title) - table.columns.begin();
  };
  if (column("effect") == std::ssize(table.columns))
    table.columns.insert(table.columns.end(),
                         {{"effect", true}, {"error_in_float", true}, {"keep_float"}, {"exclude"}});
  for (const LayerEffect& layer : effects.layers) {
    auto& row = layer.layer ? table.rows.at(first_row + *layer.layer)
                            : table.rows.emplace_back(std::vector{layer.node, layer.type});
    row.resize(column("effect"));
    row[column("module")] = layer.module_.value_or("");
    std::ranges::move(effect_cells(layer), std::back_inserter(row));
  }
}

// Without the status of a comparison, which the verdict has said.
Document for_problems(Document document) {
  if (!document.results.empty() && document.results.back().diff && !document.results.back().fault)
    document.results.back().status = Status::ok;
  return document;
}

}  // namespace

Page diff_answer(const Document& document) {
  if (document.results.empty() || !document.results.back().diff) return failure_lines(document);
  Page page;
  const Result& candidate = document.results.back();
  if (candidate.cannot_tell()) return failure_lines(document);
  if (candidate.fault || (candidate.limits && candidate.status == Status::failed)) page = failure_lines(document);
  add_verdict(page, document.results.back());
  if (const auto compared = asked_of(document).signatures)
    page.emplace_back(Line{fmt::format("Compared {}; this is the worst of them.", *compared)});
  return page;
}

Page diff_summary(const Document& document) {
  Page page;
  if (document.results.empty() || !document.results.back().diff) return page;
  if (const LayerDiff& diff = *document.results.back().diff; diff.effects) {
    add_effects_table(page, diff);
  } else {
    add_worst_layers(page, document.results.front(), document.results.back());
  }
  return page;
}

Outline diff_brief(const Document& document) {
  Outline brief{diff_answer(document), diff_summary(document), brief_problems(for_problems(document))};
  for (Block& block : brief.summary) {
    if (auto* table = std::get_if<Table>(&block))
      *table = trimmed(*table, {"SNR dB", "cosine", "weights", "max abs", "module"});
  }
  if (brief.summary.empty()) return brief;
  const LayerDiff& diff = *document.results.back().diff;
  if (const auto lone = std::ssize(diff.only_in_reference) + std::ssize(diff.only_in_candidate); lone > 0)
    brief.summary.emplace_back(Line{"Not compared: " + count_text(lone, "tensor") + " that only one side has."});
  add_extract(brief.summary, diff);
  return brief;
}

Page diff_details(const Document& document) {
  Page page;
  if (!document.results.empty() && document.results.back().diff) {
    const LayerDiff& diff = *document.results.back().diff;
    if (diff.effects) add_worst_layers(page, document.results.front(), document.results.back());
    if (!diff.outputs.empty()) page.emplace_back(outputs_table(diff));
    add_unpaired(page, diff);
    add_extract(page, diff);
  }
  add_sample_lines(page, document);
  add_problems(page, for_problems(document));
  return page;
}

Table diff_table(const Document& document) {
  Table table{{{"node"}, {"type"}, {"tensor"}, {"at_fault"}}};
  for (const char* title : {"own_relative", "own_max_abs", "relative", "max_abs", "mean_abs", "cosine", "snr_db", "nan",
                            "infinite", "saturated"}) {
    table.columns.push_back({title, true});
  }
  table.columns.insert(table.columns.end(), {{"mismatch"}, {"module"}});
  std::vector<const Result*> origins;
  for (const Result& result : document.results) {
    if (!result.diff) continue;
    const std::size_t first_row = table.rows.size();
    for (const LayerRecord& layer : result.diff->layers) {
      const LayerError& error = layer.total;
      table.rows.push_back(
          {layer.node, layer.type, layer.reference.name, layer.at_fault ? "yes" : "no",
           layer.own ? exact_text(layer.own->relative) : "", layer.own ? exact_text(layer.own->max_abs) : "",
           exact_text(error.relative), exact_text(error.max_abs), exact_text(error.mean_abs), exact_text(error.cosine),
           exact_text(error.snr_db), exact_text(error.candidate.nan), exact_text(error.candidate.infinite),
           exact_text(error.candidate.saturated), layer.mismatch.value_or(""), layer.module_.value_or("")});
    }
    if (result.diff->effects) add_effect_columns(table, first_row, *result.diff->effects);
    origins.resize(table.rows.size(), &result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

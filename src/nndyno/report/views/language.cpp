// The views of generate, and of eval --task lm.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/accuracy.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

const TimeUnit kMilliseconds{"ms", 1e6};

std::vector<const Result*> generated_in(const Document& document) {
  std::vector<const Result*> generated;
  for (const Result& result : document.results) {
    if (result.generation) generated.push_back(&result);
  }
  return generated;
}

// With more cells after each row's figures.
Table generation_figures(const Document& document, const std::vector<std::string>& keys,
                         const std::vector<Column>& more = {},
                         const std::function<std::vector<std::string>(const Result&)>& cells_of = {}) {
  Figures figures;
  for (const std::string& key : keys) figures.push_back(&figure_named(key));
  Table table{{label_column(document)}};
  add_titles(table, figures);
  table.columns.insert(table.columns.end(), more.begin(), more.end());
  for (const Result* result : generated_in(document)) {
    auto& row = table.rows.emplace_back(1, label_of(document, *result));
    add_values(row, figures, *result, kMilliseconds);
    if (cells_of) std::ranges::move(cells_of(*result), std::back_inserter(row));
  }
  return table;
}

std::vector<std::string> gap_cells(const Result& result) {
  const Generation& generation = *result.generation;
  if (!generation.worst_position || !result.latency) return {"-", "-", "-", std::to_string(generation.count)};
  return {kMilliseconds(result.latency->median_ns), kMilliseconds(result.latency->max_ns),
          std::to_string(*generation.worst_position), std::to_string(generation.count)};
}

std::vector<std::string> cache_cells(const Result& result) {
  const Generation& generation = *result.generation;
  const auto& bytes = generation.kv_cache_bytes;
  const double share = static_cast<double>(bytes.value_or(0)) / generation.peak_memory_bytes;
  return {bytes ? bytes_text(*bytes) : "-", bytes && share <= 1 ? percent_text(share) : "-",
          generation.capacity ? std::to_string(*generation.capacity) : "-",
          join(split(name_of(generation.cache), '_'), " ")};
}

void add_token_verdicts(Page& page, const Document& document) {
  const auto add = [&](const char* of, const Result& result) {
    Line line = verdict_line(document, result);
    line.text.insert(line.text.find(':'), of);
    page.emplace_back(std::move(line));
  };
  add_verdicts(page, document, [&](const Result& result) {
    if (!result.generation) return;
    if (result.comparison->cannot_tell) return add("", result);
    if (result.generation->decode_tokens_per_s) add(" for each token", result);
    if (!result.generation->first_token_comparison) return;
    Result first = result;
    first.comparison = result.generation->first_token_comparison;
    first.comparison->baseline = result.comparison->baseline;
    add(" to the first token", first);
  });
  if (generated_in(document).size() <= kMostVerdictLines) add_energy_verdicts(page, document, labeller_of(document));
}

void add_tokens(Page& page, const Document& document) {
  constexpr std::size_t kMostShown = 300;
  for (const Result* result : generated_in(document)) {
    const Generation& generation = *result->generation;
    std::string text = label_of(document, *result);
    if (generation.shared_tokens && result->comparison) {
      const std::string baseline = label_of(document, document.results.at(result->comparison->baseline));
      if (generation.shared_tokens >= generation.new_tokens) {
        page.emplace_back(Line{fmt::format("{} chose the same tokens as {}.", text, baseline)});
        continue;
      }
      text += fmt::format(" parts from {} at new token {}", baseline, *generation.shared_tokens + 1);
      if (generation.tokens.empty()) page.emplace_back(Line{text + "."});
      text += ", and";
    }
    if (generation.tokens.empty()) continue;
    const std::string shown = generation.text ? *generation.text : fmt::format("{}", fmt::join(generation.tokens, " "));
    page.emplace_back(Line{fmt::format("{} wrote \"{}\"", text, shortened(shown, kMostShown))});
  }
}

Line script_line(const Document& document) {
  const Generation& generation = *generated_in(document).front()->generation;
  const bool seeded = !asked_of(document).prompt_text && !asked_of(document).prompt_ids;
  const bool alike = std::ranges::all_of(generated_in(document), [&](const Result* result) {
    return result->generation->prompt_tokens == generation.prompt_tokens;
  });
  const std::string kind = seeded ? "seeded token" : "token";
  return {fmt::format("Each generation takes a prompt of {}, and chooses {} greedily.",
                      alike ? count_text(generation.prompt_tokens, kind) : kind + "s",
                      count_text(generation.new_tokens, "new token"))};
}

void add_lm_verdicts(Page& page, const Document& document) {
  for (const Result& result : document.results) {
    const auto ratio = metric(result, "perplexity_ratio");
    if (!result.evaluation || !result.evaluation->comparison || !ratio) continue;
    if (const auto& cause = result.evaluation->comparison->cannot_tell) {
      page.emplace_back(void_line("quality", subject_of(result), "the first", *cause));
      continue;
    }
    const auto verdict = result.evaluation->comparison->verdict.value_or(AccuracyVerdict::inconclusive);
    const bool bounded = result.evaluation->intervals.contains("perplexity_ratio");
    const std::string interval = interval_text(*result.evaluation, "perplexity_ratio");
    const std::string aside = !bounded          ? " (an interval needs 3 windows; give more text, or lower --window)"
                              : interval == "-" ? ""
                                                : " (95% interval " + interval + ")";
    page.emplace_back(
        Line{fmt::format("{}: the perplexity of {} is {} times the first's{}",
                         verdict == AccuracyVerdict::inconclusive && bounded ? "no difference shown" : name_of(verdict),
                         subject_of(result), score_text("perplexity_ratio", ratio), aside),
             verdict == AccuracyVerdict::worse    ? Tone::bad
             : verdict == AccuracyVerdict::better ? Tone::good
                                                  : Tone::plain});
  }
}

}  // namespace

Page generate_answer(const Document& document) {
  Page page = failure_lines(document);
  add_token_verdicts(page, document);
  const std::vector<const Result*> generated = generated_in(document);
  if (generated.empty() || any_void(document)) return page;
  const Result& best = *std::ranges::max(generated, {}, [](const Result* result) {
    return std::tuple(result->status == Status::ok, result->generation->decode_tokens_per_s,
                      -result->generation->first_token_ns);
  });
  const auto& rate = best.generation->decode_tokens_per_s;
  std::string text =
      fmt::format("{} takes {} to its first token", subject_of(best), duration_text(best.generation->first_token_ns));
  if (rate) text += fmt::format(", and then makes {} tokens a second", figure_text(*rate));
  page.emplace_back(Line{(generated.size() == 1 ? ""
                          : rate                ? "highest rate: "
                                                : "soonest: ") +
                         text + cores_text(document, best)});
  const Result& worst =
      *std::ranges::min(generated, {}, [](const Result* one) { return one->generation->decode_tokens_per_s; });
  // A sweep has no verdicts, and its other end is what it was run for.
  if (const auto& lowest = worst.generation->decode_tokens_per_s; worst.point && lowest && lowest < rate)
    page.emplace_back(Line{fmt::format("lowest rate: {} makes {}", subject_of(worst), figure_text(*lowest))});
  return page;
}

Page generate_summary(const Document& document) {
  if (generated_in(document).empty()) return {};
  Table table = generation_figures(document, {"first_token_ns", "prefill_tokens_per_s", "decode_tokens_per_s"});
  add_precision_column(table, generated_in(document));
  return {heading(document, kMilliseconds), std::move(table)};
}

Outline generate_brief(const Document& document) {
  Outline brief{generate_answer(document), {}, brief_problems(document)};
  if (generated_in(document).empty()) return brief;
  Table table = generation_figures(document, {"first_token_ns", "decode_tokens_per_s"});
  table.columns[1].title += " ms";
  for (const char* key : {"prefill_tokens_per_s", "cold_start_ns", "joules_per_run", "peak_memory_bytes"}) {
    const Figure& figure = figure_named(key);
    table.columns.push_back({figure.title, true});
    for (std::size_t i = 0; const Result* result : generated_in(document))
      table.rows[i++].push_back(value_text(figure, figure.of(*result), &kMilliseconds));
  }
  add_precision_column(table, generated_in(document));
  brief.summary = {trimmed(table, {"prefill/s", "peak memory"})};
  add_energy_source(brief.summary, document);
  for (const Result* result : generated_in(document)) {
    const auto& shared = result->generation->shared_tokens;
    if (!shared || !result->comparison || shared >= result->generation->new_tokens) continue;
    brief.summary.emplace_back(
        Line{fmt::format("{} parts from {} at new token {}.", label_of(document, *result),
                         label_of(document, document.results.at(result->comparison->baseline)), *shared + 1)});
  }
  return brief;
}

Page generate_details(const Document& document) {
  Page page;
  if (!generated_in(document).empty()) {
    page = {Line{"the gaps between tokens and the other costs, times in ms", Tone::heading},
            generation_figures(
                document, {"gap_p90_ns"},
                {{"median gap", true}, {"worst gap", true}, {"at position", true}, {"generations", true}}, gap_cells),
            generation_figures(document, {"load_time_ns", "peak_memory_bytes"},
                               {{"cache", true}, {"its share", true}, {"capacity", true}, {"kept"}}, cache_cells)};
    if (!figures_in(Section::metrics, document).empty())
      page.emplace_back(generation_figures(document, {"cold_start_ns"}));
    add_energy_table(page, document, label_column(document), labeller_of(document));
    if (asked_of(document).energy) page.emplace_back(Line{"A run is one new token, with its share of the prompt."});
    page.emplace_back(script_line(document));
    add_tokens(page, document);
    add_versions(page, document);
    if (document.stop) page.emplace_back(stop_line(document));
  }
  add_problems(page, document);
  return page;
}

Table generate_table(const Document& document) {
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}}};
  for (const Result& result : document.results) table.rows.push_back(identity_cells(result));
  const auto add_count = [&](const char* title, auto member) {
    add_column(table, document, {title, true}, [&](const Result& result) {
      return result.generation ? exact_text(std::optional<double>(*result.generation.*member)) : "";
    });
  };
  add_count("prompt_tokens", &Generation::prompt_tokens);
  add_count("new_tokens", &Generation::new_tokens);
  add_count("depth", &Generation::depth);
  add_count("capacity", &Generation::capacity);
  add_exact_columns(table, figures_in(Section::generation, document), document.results);
  add_count("worst_position", &Generation::worst_position);
  add_count("shared_tokens", &Generation::shared_tokens);
  add_comparison_columns(table, document);
  add_column(table, document, {"first_token_verdict"}, [](const Result& result) {
    const bool known = result.generation && result.generation->first_token_comparison;
    return std::string(known ? name_of(result.generation->first_token_comparison->verdict) : "");
  });
  add_column(table, document, {"reason"}, [](const Result& result) { return result.reason.value_or(""); });
  add_sweep_columns(table, document);
  add_energy_columns(table, document);
  add_exact_columns(table, figures_in(Section::metrics, document), document.results);
  add_origin_columns(table, document.results);
  return table;
}

Page lm_answer(const Document& document) {
  Page page = failure_lines(document);
  add_lm_verdicts(page, document);
  for (const Result& result : document.results) {
    if (const auto perplexity = metric(result, "perplexity"); perplexity && !metric(result, "perplexity_ratio"))
      page.emplace_back(
          Line{fmt::format("{}: perplexity {}", subject_of(result), score_text("perplexity", perplexity))});
  }
  return page;
}

Page lm_summary(const Document& document) {
  std::vector<std::string> keys{"perplexity"};
  if (document.results.size() > 1) keys.insert(keys.end(), {"kl", "agreement"});
  Table table{{{"model"}, {"target"}}};
  for (const std::string& key : keys) table.columns.insert(table.columns.end(), {{key, true}, {"95% interval", true}});
  Page page;
  std::vector<const Result*> scored;
  for (const Result& result : document.results) {
    if (!result.evaluation) continue;
    scored.push_back(&result);
    if (page.empty()) {
      page.emplace_back(Line{fmt::format("{:.0f} tokens scored, in {}", metric(result, "tokens").value_or(0),
                                         count_text(result.evaluation->images, "window")),
                             Tone::heading});
    }
    auto& row = table.rows.emplace_back(std::vector{result.name, result.target});
    for (const std::string& key : keys)
      row.insert(row.end(), {metric_text(result, key), interval_text(*result.evaluation, key)});
  }
  add_precision_column(table, scored, 2);
  page.emplace_back(std::move(table));
  return page;
}

}  // namespace nndyno

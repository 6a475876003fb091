#include "nndyno/report/views/speech.h"

#include <fmt/format.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

std::string first_letters(std::string_view text, std::size_t count) {
  std::size_t at = 0;
  for (; at < text.size() && count > 0; --count) next_char(text, at);
  return std::string(trim(text.substr(0, at))) + (trim(text.substr(at)).empty() ? "" : " ...");
}

}  // namespace

std::string part_shares(const Result& result) {
  double features = 0;
  double encoder = 0;
  double decoder = 0;
  for (const PartRecord& part : result.parts->times)
    (part.name == "features" ? features : part.name == "encoder" ? encoder : decoder) += part.mean_ns;
  const auto share = [&](double time) { return percent_text(time / (features + encoder + decoder)); };
  return fmt::format("{}encoder {}, decoder {}", features > 0 ? "features " + share(features) + ", " : "",
                     share(encoder), share(decoder));
}

Page speech_lines(const Result& result) {
  std::vector<std::string> clauses;
  if (const auto factor = metric(result, "real_time_factor"))
    clauses.push_back("a real-time factor of " + figure_text(*factor));
  const auto worst = metric(result, "worst_chunk");
  if (worst && result.latency && result.samples && result.samples->chunk_ns) {
    clauses.push_back(fmt::format("for each chunk of {}, a median of {} and at worst {}, which is {} of it",
                                  duration_text(*result.samples->chunk_ns), duration_text(result.latency->median_ns),
                                  duration_text(result.latency->max_ns), percent_text(*worst)));
  }
  if (result.parts) clauses.push_back(part_shares(result));
  if (const auto rate = result.parts ? metric(result, "decode_tokens_per_s") : std::nullopt)
    clauses.push_back(figure_text(*rate) + " tokens a second after the first");
  if (clauses.empty()) return {};
  return {Line{subject_of(result) + ": " + join(clauses, "; "), worst > 1 ? Tone::warning : Tone::plain}};
}

Page length_lines(const Document& document) {
  constexpr double kAlike = 1.15;
  Page page;
  for (const Result& result : document.results) {
    if (!result.parts || !result.comparison) continue;
    const Result& baseline = document.results.at(result.comparison->baseline);
    const double ours = metric(result, "new_tokens").value_or(0);
    const double theirs = metric(baseline, "new_tokens").value_or(0);
    if (std::max(ours, theirs) <= kAlike * std::min(ours, theirs)) continue;
    page.emplace_back(
        Line{fmt::format("They write other texts: {} takes {} tokens for a sample, and {} takes {}. "
                         "Check the words with `eval --task transcribe`.",
                         subject_of(result), figure_text(ours), subject_of(baseline), figure_text(theirs)),
             Tone::warning});
  }
  return page;
}

void add_parts_table(Page& page, const Document& document, const TimeUnit& unit) {
  Table table{{label_column(document), {"part"}, {"mean", true}, {"95% interval", true}}};
  const bool compared =
      std::ranges::any_of(document.results, [](const Result& any) { return any.parts && any.comparison; });
  if (compared) table.columns.insert(table.columns.end(), {{"speed", true}, {"95% interval", true}, {"verdict"}});
  for (const Result& result : document.results) {
    if (!result.parts) continue;
    for (const auto& [name, mean_ns, interval, comparison] : result.parts->times) {
      auto& row =
          table.rows.emplace_back(std::vector{label_of(document, result), join(split(name, '_'), " "), unit(mean_ns),
                                              interval ? span_text(interval->low, interval->high, unit) : "-"});
      if (comparison) {
        std::ranges::move(speed_cells(Ratio::of(*comparison)), std::back_inserter(row));
        row.push_back(verdict_word(*comparison, comparison->verdict));
      }
      row.resize(table.columns.size());
    }
  }
  if (!table.rows.empty()) page.emplace_back(std::move(table));
}

void add_aligned_words(Page& page, const WorstSamples& worst, std::size_t most) {
  constexpr std::size_t kWidth = 84;
  for (const WorstSample& each : std::span(worst.samples).first(std::min(worst.samples.size(), most))) {
    page.emplace_back(
        Line{fmt::format("{}: {} wrong", shortened(each.sample), count_text(std::llround(each.value), "word"))});
    if (each.truth && each.answer)
      page.emplace_back(Verbatim{fmt::format("truth   {}\nanswer  {}", first_letters(*each.truth, kWidth),
                                             first_letters(*each.answer, kWidth))});
  }
}

}  // namespace nndyno

#include "nndyno/report/views/causes.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/work.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostCauseRows = 9;

std::string cause_title(CauseKind kind) {
  if (kind == CauseKind::weights_dequantized) return "weights dequantised";
  return join(split(name_of(kind), '_'), " ");
}

// "11 of 20 convolutions", "3 operators"
std::string operators_text(const TimeCause& cause) {
  if (!cause.products || !cause.out_of) return count_text(cause.operators, "operator");
  return fmt::format("{} of {}", cause.operators, count_text(*cause.out_of, join(split(*cause.products, '_'), " ")));
}

std::string types_text(const std::vector<std::string>& types) { return some_of(types, 3); }

std::string kernels_text(const TimeCause& cause) {
  const std::string own = fmt::format("{} for {}", types_text(cause.types), operators_text(cause));
  return cause.types == cause.baseline_types ? own : own + ", in place of " + types_text(cause.baseline_types);
}

// "5 operators (Erf, Mul) in place of 1 (Gelu)"
std::string exchange_text(const TimeCause& cause) {
  const auto of = [](const std::string& count, const auto& types) { return count + " (" + types_text(types) + ")"; };
  if (cause.baseline_operators == 0) return of(count_text(cause.operators, "more operator"), cause.types);
  if (cause.operators == 0) return of(count_text(cause.baseline_operators, "fewer operator"), cause.baseline_types);
  std::string own = of(count_text(cause.operators, "operator"), cause.types);
  if (cause.operators == cause.baseline_operators && cause.types == cause.baseline_types) return own;
  return own + " in place of " + of(std::to_string(cause.baseline_operators), cause.baseline_types);
}

std::string work_text(const TimeCause& cause) {
  const char* more = cause.kind == CauseKind::more_work ? "more" : "less";
  const std::string macs =
      cause.added_macs ? fmt::format(", by {} multiply-accumulates,", large_count_text(std::abs(*cause.added_macs)))
                       : "";
  return fmt::format("{} work{} in {}", more, macs, exchange_text(cause));
}

// What follows "the cause is".
std::string cause_text(const TimeCause& cause) {
  using enum CauseKind;
  switch (cause.kind) {
    case left_in_float:
      return operators_text(cause) + " left in float";
    case in_integers:
      return fmt::format("{} in integers ({})", operators_text(cause), types_text(cause.types));
    case fell_back:
      return fmt::format("{} ({}) that fell back to the CPU", operators_text(cause), types_text(cause.types));
    case delegated:
      return fmt::format("{} ({}) that no longer fall back to the CPU",
                         count_text(cause.baseline_operators, "operator"), types_text(cause.baseline_types));
    case conversions:
      return "conversions between types or layouts, with " + exchange_text(cause);
    case fewer_conversions:
      return "less converting between types or layouts, with " + exchange_text(cause);
    case weights_dequantized:
      return "weights that are dequantised on every run, in " + count_text(cause.operators, "operator");
    case weights_ready:
      return "weights that need no dequantising";
    case lost_fusion:
      return "a lost fusion, with " + exchange_text(cause);
    case fused:
      return "fusion, with " + exchange_text(cause);
    case slow_kernel:
      return "a slow kernel: " + (cause.operators > 0 ? kernels_text(cause) : exchange_text(cause));
    case fast_kernel:
      return "a faster kernel: " + kernels_text(cause);
    case more_work:
    case less_work:
      return work_text(cause);
    case fewer_threads:
    case more_threads:
      return cause_title(cause.kind);
    case slower_layers:
    case faster_layers:
      return cause_title(cause.kind) + ": " + exchange_text(cause);
  }
  return "";
}

std::string effect_text(const TimeCause& cause) {
  const std::string time = duration_text(std::abs(cause.cost_ns()));
  if (cause.missed_ns) return fmt::format("costs {}, counting the gain that integers would bring", time);
  return (cause.added_ns > 0 ? "adds " : "saves ") + time;
}

std::string place_text(const TimeCause& cause) {
  if (cause.layers.empty()) return "";
  return fmt::format(" ({}at {})", cause.layers.size() == 1 ? "" : "most of all ", shortened(cause.layers.front(), 80));
}

// A cause that leaves most of the difference unexplained is not called the main one.
bool is_main(const Explanation& explanation) {
  return std::abs(explanation.causes.front().cost_ns()) * 2 > std::abs(explanation.unexplained_ns);
}

}  // namespace

std::string main_cause_text(const Result& result) {
  const Explanation& explanation = *result.explanation;
  const Verdict verdict = result.comparison->verdict;
  if (explanation.cannot_tell) return fmt::format("No cause was looked for: {}.", *explanation.cannot_tell);
  const bool differs = verdict == Verdict::faster || verdict == Verdict::slower;
  const auto leads = [&](const TimeCause& any) {
    return differs && (any.cost_ns() > 0) == (verdict == Verdict::slower);
  };
  if (differs && std::ranges::none_of(explanation.causes, leads)) return "No operator clearly accounts for that.";
  if (explanation.causes.empty()) return "There is no cause to name.";
  const TimeCause& cause = explanation.causes.front();
  const char* opening = !differs               ? (cause.cost_ns() > 0 ? "Its largest cost is" : "Its largest gain is")
                        : !leads(cause)        ? "What holds it back is"
                        : is_main(explanation) ? "The main cause is"
                                               : "Most of that is unexplained. The largest cause is";
  const bool overstated = differs && explanation.unexplained_ns / explanation.difference_ns < -0.5;
  return fmt::format(
      "{} {}. That {}{}.{}", opening, cause_text(cause), effect_text(cause), place_text(cause),
      overstated ? " The causes sum to more than the difference, since the profiler slows small operators most." : "");
}

Table causes_table(const Document& document, const Result& result) {
  const Explanation& explanation = *result.explanation;
  const auto& latency = document.results.at(result.comparison->baseline).latency;
  const TimeUnit unit = TimeUnit::suiting(latency ? latency->median_ns / 10 : 0);
  const auto with_sign = [&](double time) { return (time < 0 ? "-" : "+") + unit(std::abs(time)); };
  const auto span = [&](const std::optional<Bounds>& ends) {
    return ends ? with_sign(ends->low) + " to " + with_sign(ends->high) : "-";
  };
  Table table{{{"cause"}, {"operators", true}, {"mostly"}, {"adds, " + unit.name, true}, {"95% interval", true}}};
  const std::span causes = explanation.causes;
  const std::size_t shown = causes.size() > kMostCauseRows ? kMostCauseRows - 1 : causes.size();
  for (const TimeCause& cause : causes.first(shown)) {
    const bool own = cause.operators > 0 && (cause.added_ns > 0 || cause.operators >= cause.baseline_operators);
    const std::vector<std::string>& types = own ? cause.types : cause.baseline_types;
    table.rows.push_back({cause_title(cause.kind), std::to_string(own ? cause.operators : cause.baseline_operators),
                          types.empty() ? "" : shortened(types.front(), 28), with_sign(cause.added_ns),
                          span(cause.interval)});
    if (cause.missed_ns)
      table.rows.push_back(
          {"(integers would save)", "", "", "(" + unit(cause.missed_ns) + ")", span(cause.missed_interval)});
  }
  double others_ns = 0;
  for (const TimeCause& cause : causes.subspan(shown)) others_ns += cause.added_ns;
  if (shown < causes.size())
    table.rows.push_back(
        {count_text(std::ssize(causes.subspan(shown)), "other cause"), "", "", with_sign(others_ns), "-"});
  table.rows.push_back(
      {"unexplained", "", "", with_sign(explanation.unexplained_ns), span(explanation.unexplained_interval)});
  table.rows.push_back({"whole run", "", "", with_sign(explanation.difference_ns), span(explanation.interval)});
  return table;
}

void add_cause_details(Page& page, const Result& result) {
  if (!result.explanation || result.explanation->causes.empty()) return;
  page.emplace_back(Line{"the causes for " + subject_of(result), Tone::heading});
  for (const TimeCause& cause : result.explanation->causes) {
    const auto layers = mapped(cause.layers, [](const std::string& name) { return shortened(name); });
    page.emplace_back(
        Line{fmt::format("{}, which {}; most of all at {}", cause_text(cause), effect_text(cause),
                         join({layers.begin(), layers.begin() + std::min<std::ptrdiff_t>(3, std::ssize(layers))}))});
  }
}

void add_cause_lines(Page& page, const Document& document) {
  for (const Result& result : document.results) {
    if (!result.explanation || !result.comparison) continue;
    const Explanation& explanation = *result.explanation;
    std::string text = "not found: " + explanation.cannot_tell.value_or("no operator clearly accounts for it");
    if (!explanation.causes.empty() && explanation.causes.front().cost_ns() > 0) {
      const TimeCause& cause = explanation.causes.front();
      text = fmt::format("{}; that {}{}{}", cause_text(cause), effect_text(cause), place_text(cause),
                         is_main(explanation) ? "" : ", but most is unexplained");
    }
    page.emplace_back(Line{fmt::format("cause for {}: {}", subject_of(result), shortened(text, 300))});
  }
}

}  // namespace nndyno

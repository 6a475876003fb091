// What --against and the limits add to the pages of bench and generate.
#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/report/views/causes.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/document.h"

namespace nndyno {
namespace {

// The results that were held against another, without their bulk.
Document compared_part(const Document& document) {
  Document part;
  for (const Result& result : document.results) {
    if (result.change && !result.change->figures.empty())
      part.results.push_back(
          {.name = result.name, .target = result.target, .device = result.device, .change = result.change});
  }
  return part;
}

bool has_limits(const Document& document) {
  const Asked asked = asked_of(document);
  return !bounds_in(document).empty() || (asked.tolerance && asked.against) || asked.margins;
}

const char* work_word(const Document& document) { return asked_of(document).scores ? "scored" : "timed"; }

Line gate_verdict(const Document& document, const Document& compared) {
  const Asked asked = asked_of(document);
  const std::string against = asked.against && asked.against_commit
                                  ? fmt::format(" against {} ({:.12})", *asked.against, *asked.against_commit)
                                  : "";
  if (const auto why = why_no_verdict(document))
    return {fmt::format("{}{}: {}", kCannotTell, against, *why), Tone::bad};
  if (!passed(document)) return {"failed" + against, Tone::bad};
  const auto unchanged = [](const Result& result) {
    return result.change && result.change->fate == Presence::unchanged && !result.latency && !result.evaluation;
  };
  if (std::ranges::all_of(document.results, unchanged))
    return {fmt::format("passed{}: no model's bytes have changed, so nothing was {}", against, work_word(document)),
            Tone::good};
  if (!has_limits(document)) return {fmt::format("compared{}, with no limit set", against)};
  if (any_unsettled(compared)) {
    return {fmt::format("passed provisionally{}: a figure measured beyond its limit, but not surely so; a longer "
                        "--max-time could settle it",
                        against),
            Tone::warning};
  }
  const bool ceilings = !bounds_in(document).empty() &&
                        std::ranges::any_of(document.results, [](const Result& any) { return any.limits.has_value(); });
  std::vector<std::string> findings;
  if (!compared.results.empty())
    findings.push_back("no regression is shown in " + count_text(std::ssize(compared.results), "comparison"));
  if (ceilings) findings.emplace_back("every result is within its limits");
  if (findings.empty()) findings.emplace_back("no model has two versions to compare");
  return {fmt::format("passed{}: {}", against, join(findings, ", and ")), Tone::good};
}

// The heading under which a result is named, unless its figures tell all.
std::optional<std::string> presence_heading(const Result& result, const char* work) {
  const Change& change = *result.change;
  switch (change.fate) {
    case Presence::unchanged:
      return std::string(change.old_name ? "renamed, with the same bytes" : "unchanged") +
             (result.latency || result.evaluation ? fmt::format(", so {} only for the absolute limits", work)
                                                  : fmt::format(", so not {}", work));
    case Presence::added:
      return "new, so not compared";
    case Presence::vanished:
      return "deleted";
    case Presence::fixed:
      return "not compared, since the runtime failed on the old version";
    default:
      return change.old_name ? std::optional("in place of a deleted model, and held against it") : std::nullopt;
  }
}

}  // namespace

void add_presences(Page& page, const Document& document) {
  constexpr std::size_t kMostModelsNamed = 30;
  std::map<std::string, std::vector<std::string>> named;
  for (const Result& result : document.results) {
    const auto title = result.change ? presence_heading(result, work_word(document)) : std::nullopt;
    if (!title) continue;
    const auto& old_name = result.change->old_name;
    const std::string name = result.model_name() + (old_name ? " (was " + *old_name + ")" : "");
    if (std::ranges::count(named[*title], name) == 0) named[*title].push_back(name);
  }
  for (const auto& [title, names] : named) page.emplace_back(Line{title + ": " + some_of(names, kMostModelsNamed)});
}

Page gate_answer(const Document& document) {
  const Asked asked = asked_of(document);
  if (asked.profiles || (!(asked.times && has_limits(document)) && !asked.against)) return {};
  const Document compared = compared_part(document);
  Page page = has_limits(document) ? Page() : first_void_change(compared);
  page.emplace_back(gate_verdict(document, compared));
  const Page failures = failure_lines(document);
  page.insert(page.end(), failures.begin() + (why_no_verdict(document) ? 1 : 0), failures.end());  // that has the first
  add_cause_lines(page, document);
  add_change_tallies(page, compared);
  add_presences(page, document);
  for (const Block& block : asked.times ? Page() : eval_answer(document)) {
    if (std::ranges::count(failures, block) == 0) page.push_back(block);
  }
  if (asked.times_runs && asked.against && !asked.tolerance && !compared.results.empty())
    page.emplace_back(Line{"The outputs were not compared with the old version's; --tolerance does that."});
  return page;
}

Page gate_summary(const Document& document) {
  Page page;
  add_change_tables(page, compared_part(document));
  return page;
}

}  // namespace nndyno

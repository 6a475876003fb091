#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/report/views/columns.h"
#include "nndyno/report/views/limits.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/ratio.h"
#include "nndyno/report/views/views.h"
#include "nndyno/result/asked.h"
#include "nndyno/stats/distribution.h"

namespace nndyno {
namespace {

// So that the Markdown fits in a pull request's comment.
constexpr std::size_t kMostChangeRows = 30;

struct Entry {
  const Result* result;
  const FigureChange* figure;
};

// Failures, then what got worse, then what got better, and the rest in the order given.
std::vector<Entry> entries_of(const Document& document, const Figure& tracked) {
  std::vector<Entry> entries;
  for (const Result& result : document.results) {
    if (!result.change) continue;
    for (const FigureChange& figure : result.change->figures) {
      if (tracked.describes(figure)) entries.push_back({&result, &figure});
    }
  }
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) {
    return std::pair(entry.figure->fails(), std::max(entry.figure->verdict, ChangeVerdict::same));
  });
  return entries;
}

std::string change_text(const Figure& tracked, double change) {
  return fmt::format("{:+.1f}{}", 100 * change, tracked.unit == Unit::share ? "" : "%");
}

Ratio ratio_in(const FigureChange& figure) {
  const auto& bounds = figure.interval;
  return bounds ? Ratio{1 + figure.change, 1 + bounds->low, 1 + bounds->high} : Ratio{1 + figure.change};
}

// Limits are in per cent, and so are changes, until a factor says it better.
std::vector<std::string> change_cells(const Figure& tracked, const FigureChange& figure) {
  const auto& bounds = figure.interval;
  if (tracked.unit != Unit::share && (figure.change >= 1 || figure.change <= -0.5 || (bounds && bounds->high >= 9)))
    return tracked.unit == Unit::nanoseconds ? speed_cells(ratio_in(figure)) : times_cells(ratio_in(figure));
  return {change_text(tracked, figure.change),
          bounds ? change_text(tracked, bounds->low) + " to " + change_text(tracked, bounds->high) : "-"};
}

std::string verdict_text(const Figure& tracked, const FigureChange& figure) {
  if (figure.cannot_tell) return kCannotTell;
  const std::string word = figure.verdict == ChangeVerdict::better  ? tracked.tracking->better
                           : figure.verdict == ChangeVerdict::worse ? tracked.tracking->worse
                                                                    : std::string(name_of(figure.verdict));
  return figure.fails() ? "failed: " + word : word;
}

void add_capped(Page& page, Table table) {
  const std::size_t count = table.rows.size();
  if (count == 0) return;
  table.rows.resize(std::min(count, kMostChangeRows));
  page.emplace_back(std::move(table));
  if (count > kMostChangeRows)
    page.emplace_back(Line{fmt::format("And {} more, which --json has.", count - kMostChangeRows)});
}

std::string short_subject(const Result& result) {
  const auto& old_name = result.change->old_name;
  return shortened(result.name) + (old_name ? " (was " + shortened(*old_name) + ")" : "") + " on " +
         shortened(place_of(result));
}

Table change_table(const Document& document, const Figure& tracked) {
  Table table{{{tracked.tracking->title},
               {"old", true},
               {"new", true},
               {tracked.unit == Unit::share ? "points" : "change", true},
               {"95% interval", true},
               outcome_column("verdict")}};
  for (const auto& [result, figure] : entries_of(document, tracked)) {
    const std::vector<std::string> change = change_cells(tracked, *figure);
    table.rows.push_back({short_subject(*result), value_text(tracked, figure->old), value_text(tracked, figure->new_),
                          change[0], change[1], verdict_text(tracked, *figure)});
  }
  return table;
}

Table fate_table(const Document& document) {
  Table table{{{"not compared"}, outcome_column("because it")}};
  for (const Status status : {Status::failed, Status::ok}) {
    for (const Result& result : document.results) {
      const Presence fate = result.change->fate;
      if (fate == Presence::kept || result.status != status) continue;
      table.rows.push_back({short_subject(result), fate == Presence::still_failing ? "still fails"
                                                   : fate == Presence::fixed       ? "works again"
                                                   : fate == Presence::added       ? "is new"
                                                                                   : std::string(name_of(fate))});
    }
  }
  return table;
}

Table difference_table(const Document& document) {
  std::map<Difference, std::vector<const Result*>> affected;
  for (const Result& result : document.results) {
    for (const Difference& difference : result.change->differences) affected[difference].push_back(&result);
  }
  Table table{{{"what else differs"}, {"old"}, {"new"}, {"for"}}};
  for (const auto& [difference, results] : affected) {
    table.rows.push_back(
        {shortened(difference.what), shortened(difference.old), shortened(difference.new_),
         results.size() == 1 ? short_subject(*results[0]) : count_text(std::ssize(results), "result")});
  }
  return table;
}

void add_method(Page& page, const Document& document) {
  const auto paired = [](const Entry& entry) { return entry.figure->paired; };
  if (const auto times = entries_of(document, figure_named("latency")); !times.empty()) {
    const auto drift = [](const Entry& entry) { return entry.figure->drift.value_or(0); };
    const std::string least = share_text(drift(std::ranges::min(times, {}, drift)));
    const std::string most = share_text(drift(std::ranges::max(times, {}, drift)));
    std::vector<double> moves;
    for (const Entry& entry : times) {
      if (entry.figure->machine_change) moves.push_back(*entry.figure->machine_change);
    }
    if (!moves.empty()) {
      page.emplace_back(
          Line{fmt::format("The yardstick's time changed by {:+.1f}% between the runs. For {} of {}, the change in "
                           "latency allows for that, and for time spent waiting for a core.",
                           100 * median(moves), moves.size(), count_text(std::ssize(times), "result"))});
    }
    page.emplace_back(Line{
        std::ranges::all_of(times, paired)
            ? "The old and new runs took turns, so the intervals come from the spread between runs."
            : fmt::format("The runs are not paired: they were made at different times. The intervals on time allow for "
                          "a drift of {} in the machine's speed. To see smaller changes, make 3 or more runs of each "
                          "side in turns.",
                          least == most ? least : least + " to " + most)});
  }
  if (!std::ranges::all_of(entries_of(document, figure_named("accuracy")), paired))
    page.emplace_back(Line{"Accuracy could not be compared image by image, which widens its intervals."});
}

// Measured beyond its limit, but not surely so.
bool is_unsettled(const FigureChange& figure) {
  const auto beyond = [&](const Figure* tracked) {
    return tracked->describes(figure) &&
           (tracked->better == Better::higher ? -figure.change : figure.change) > *figure.limit;
  };
  return figure.limit && !figure.fails() && !figure.cannot_tell && std::ranges::any_of(tracked_figures(), beyond);
}

// "latency: 1 slower, 2 inconclusive"
Line tally_of(const Figure& tracked, const std::vector<Entry>& entries) {
  std::map<ChangeVerdict, int, std::greater<>> counts;
  const auto is_void = [](const Entry& entry) { return entry.figure->cannot_tell.has_value(); };
  for (const Entry& entry : entries) {
    if (!is_void(entry)) ++counts[entry.figure->verdict];
  }
  auto parts = mapped(counts, [&](const auto& one) {
    return fmt::format("{} {}", one.second, verdict_text(tracked, {.verdict = one.first}));
  });
  if (const auto count = std::ranges::count_if(entries, is_void); count > 0)
    parts.push_back(fmt::format("{} {}", count, kCannotTell));
  std::string text = fmt::format("{}: {}", tracked.tracking->title, join(parts));
  const auto open = std::ranges::count_if(entries, [](const Entry& entry) { return is_unsettled(*entry.figure); });
  if (open > 0) text += fmt::format("; {} measured beyond the limit, but within the uncertainty", open);
  return {text, counts.contains(ChangeVerdict::worse) || open > 0 ? Tone::warning : Tone::plain};
}

// The largest changes in latency that are shown, but for those that fail, whose reasons say it.
void add_speed_changes(Page& page, const Document& document) {
  constexpr std::size_t kMostLines = 3;
  const Figure& latency = figure_named("latency");
  std::vector<Entry> entries = entries_of(document, latency);
  std::erase_if(entries, [](const Entry& entry) {
    return entry.figure->fails() || entry.figure->verdict <= ChangeVerdict::same || !(entry.figure->change > -1);
  });
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Entry& entry) { return std::abs(std::log1p(entry.figure->change)); });
  entries.resize(std::min(entries.size(), kMostLines));
  for (const auto& [result, figure] : entries) {
    page.emplace_back(Line{fmt::format("{}: {} is {}", verdict_text(latency, *figure), short_subject(*result),
                                       speed_text(ratio_in(*figure), "before")),
                           figure->verdict == ChangeVerdict::better ? Tone::good : Tone::warning});
  }
}

}  // namespace

Page first_void_change(const Document& document) {
  for (const Figure* tracked : tracked_figures()) {
    for (const auto& [result, figure] : entries_of(document, *tracked)) {
      if (figure->cannot_tell)
        return {void_line(tracked->tracking->title, short_subject(*result), "its old result", *figure->cannot_tell)};
    }
  }
  return {};
}

bool any_unsettled(const Document& document) {
  return std::ranges::any_of(
      document.results, [](const Result& result) { return std::ranges::any_of(result.change->figures, is_unsettled); });
}

void add_change_tallies(Page& page, const Document& document) {
  add_speed_changes(page, document);
  for (const Figure* tracked : tracked_figures()) {
    if (const auto entries = entries_of(document, *tracked); !entries.empty())
      page.emplace_back(tally_of(*tracked, entries));
  }
}

void add_change_tables(Page& page, const Document& document) {
  for (const Figure* tracked : tracked_figures()) add_capped(page, change_table(document, *tracked));
  add_capped(page, difference_table(document));
}

// A figure that has no limit and has not changed is left to the tallies, unless it is the main one.
Page brief_changes(const Document& document) {
  Table table{{{"result"},
               {"figure"},
               {"old", true},
               {"new", true},
               {"change", true},
               {"95% interval", true},
               outcome_column("verdict")}};
  std::vector<std::string> others;
  for (const Figure* tracked : tracked_figures()) {
    const bool main = tracked->key == "latency" || tracked->aspect() == Aspect::quality;
    const std::vector<Entry> entries = entries_of(document, *tracked);
    const Table all = change_table(document, *tracked);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const FigureChange& figure = *entries[i].figure;
      if (!main && !figure.limit && !figure.cannot_tell && figure.verdict <= ChangeVerdict::same) continue;
      auto& row = table.rows.emplace_back(all.rows[i]);
      row.insert(row.begin() + 1, tracked->tracking->title);
    }
  }
  Page page;
  add_capped(page, std::move(table));
  for (const Result& result : document.results) {
    for (const Difference& difference : result.change ? result.change->differences : std::vector<Difference>()) {
      if (std::ranges::count(others, difference.what) == 0) others.push_back(difference.what);
    }
  }
  if (!others.empty()) page.emplace_back(Line{"What else differs: " + some_of(others, 8) + "."});
  return page;
}

Outline compare_brief(const Document& document) {
  Outline brief{compare_answer(document), brief_changes(document)};
  std::map<std::string, std::vector<std::string>> fates;
  for (const auto& row : fate_table(document).rows) fates[row.back()].push_back(row.front());
  for (const auto& [fate, names] : fates)
    brief.answer.emplace_back(
        Line{fmt::format("not compared, because it {}: {}", fate, some_of(names, kMostChangeRows))});
  const auto unpaired = [](const Entry& entry) { return !entry.figure->paired; };
  if (std::ranges::any_of(entries_of(document, figure_named("latency")), unpaired))
    brief.details.emplace_back(Line{"The runs did not take turns, so the intervals on time allow for drift."});
  add_warnings(brief.details, document);
  return brief;
}

Page compare_answer(const Document& document) {
  constexpr std::int64_t kMostReasons = 10;
  constexpr std::size_t kReasonLength = 300;
  const auto failures = std::ranges::count(document.results, Status::failed, &Result::status);
  const std::string all = count_text(std::ssize(document.results), "result");
  const bool limited = !bounds_in(document).empty() || asked_of(document).margins;
  Page page;
  const auto no_verdict = why_no_verdict(document);
  if (no_verdict) {
    page.emplace_back(Line{fmt::format("{}: {}", kCannotTell, *no_verdict), Tone::bad});
  } else if (failures > 0) {
    page.emplace_back(Line{fmt::format("failed: {} of {} regressed", failures, all), Tone::bad});
  } else if (limited) {
    const bool open = any_unsettled(document);
    page.emplace_back(Line{fmt::format("passed{}: no regression is shown in {}", open ? " provisionally" : "", all),
                           open ? Tone::warning : Tone::good});
  } else {
    page = first_void_change(document);
    page.emplace_back(Line{fmt::format("compared {}, with no limit set", all)});
  }
  for (const Result& result : document.results) {
    if (result.status != Status::failed || std::ssize(page) > kMostReasons) continue;
    if (no_verdict && failures == 1) break;
    page.emplace_back(Line{fmt::format("{}: {}: {}", result.cannot_tell() ? kCannotTell : "regressed",
                                       short_subject(result), shortened(result.reason.value_or(""), kReasonLength)),
                           Tone::bad});
  }
  add_change_tallies(page, document);
  return page;
}

Page compare_summary(const Document& document) {
  Page page;
  add_capped(page, fate_table(document));
  add_change_tables(page, document);
  return page;
}

Page compare_details(const Document& document) {
  Page page;
  add_method(page, document);
  add_warnings(page, document);
  return page;
}

Table compare_table(const Document& document) {
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}, {"fate"}, {"figure"}, {"verdict"}}};
  for (const char* title : {"old", "new", "change", "low", "high", "drift", "limit", "worse_by_at_least"})
    table.columns.push_back({title, true});
  std::vector<const Result*> origins;
  for (const Result& result : document.results) {
    const std::vector<std::string> start{result.name, result.target, result.device, std::string(name_of(result.status)),
                                         std::string(name_of(result.change->fate))};
    if (result.change->figures.empty()) table.rows.push_back(start);
    for (const FigureChange& figure : result.change->figures) {
      auto& row = table.rows.emplace_back(start);
      row.insert(row.end(),
                 {key_of(figure), std::string(name_of(figure.verdict)), exact_text(figure.old), exact_text(figure.new_),
                  exact_text(figure.change), figure.interval ? exact_text(figure.interval->low) : "",
                  figure.interval ? exact_text(figure.interval->high) : "", exact_text(figure.drift),
                  exact_text(figure.limit), exact_text(figure.worse_by_at_least)});
    }
    origins.resize(table.rows.size(), &result);
  }
  add_origin_columns(table, origins);
  return table;
}

}  // namespace nndyno

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/report/views/views.h"

namespace nndyno {
namespace {

// So that the Markdown fits in a pull request's comment.
constexpr std::size_t kMostChangeRows = 30;

struct Wording {
  Quantity quantity;
  const char* title;
  const char* better;
  const char* worse;
};

constexpr std::array<Wording, 5> kWordings{{{Quantity::time_per_request, "time per request", "faster", "slower"},
                                            {Quantity::latency, "latency", "faster", "slower"},
                                            {Quantity::load_time, "load time", "faster", "slower"},
                                            {Quantity::memory, "peak memory", "smaller", "larger"},
                                            {Quantity::accuracy, "accuracy", "better", "worse"}}};

struct Entry {
  const Result* result;
  const FigureChange* figure;
};

// Failures, then what got worse, then what got better, and the rest in the order given.
std::vector<Entry> entries_of(const Document& document, Quantity quantity) {
  std::vector<Entry> entries;
  for (const Result& result : document.results) {
    for (const FigureChange& figure : result.change->figures) {
      if (figure.of == quantity) entries.push_back({&result, &figure});
    }
  }
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) {
    return std::pair(entry.figure->fails(), std::max(entry.figure->verdict, ChangeVerdict::same));
  });
  return entries;
}

std::string value_text(Quantity quantity, double value) {
  if (quantity == Quantity::accuracy) return fmt::format("{:.1f}%", 100 * value);
  return quantity == Quantity::memory ? bytes_text(std::llround(value)) : duration_text(value);
}

std::string change_text(Quantity quantity, double change) {
  return fmt::format("{:+.1f}{}", 100 * change, quantity == Quantity::accuracy ? "" : "%");
}

std::string verdict_text(const Wording& wording, const FigureChange& figure) {
  const std::string word = figure.verdict == ChangeVerdict::better  ? wording.better
                           : figure.verdict == ChangeVerdict::worse ? wording.worse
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
  return shortened(result.name) + " on " + shortened(place_of(result));
}

Table figure_table(const Document& document, const Wording& wording) {
  const Quantity quantity = wording.quantity;
  Table table{{{wording.title},
               {"old", true},
               {"new", true},
               {quantity == Quantity::accuracy ? "points" : "change", true},
               {"95% interval", true},
               outcome_column("verdict")}};
  for (const auto& [result, figure] : entries_of(document, quantity)) {
    const auto& bounds = figure->interval;
    table.rows.push_back(
        {short_subject(*result), value_text(quantity, figure->old), value_text(quantity, figure->new_),
         change_text(quantity, figure->change),
         bounds ? change_text(quantity, bounds->low) + " to " + change_text(quantity, bounds->high) : "-",
         verdict_text(wording, *figure)});
  }
  return table;
}

Table fate_table(const Document& document) {
  Table table{{{"not compared"}, outcome_column("because it")}};
  for (const Status status : {Status::failed, Status::ok}) {
    for (const Result& result : document.results) {
      const Fate fate = result.change->fate;
      if (fate == Fate::kept || result.status != status) continue;
      table.rows.push_back({short_subject(result), fate == Fate::still_failing ? "still fails"
                                                   : fate == Fate::fixed       ? "works again"
                                                   : fate == Fate::added       ? "is new"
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
  if (const auto times = entries_of(document, Quantity::latency); !times.empty()) {
    const auto drift = [](const Entry& entry) { return entry.figure->drift.value_or(0); };
    const std::string least = fmt::format("{:.3g}%", 100 * drift(std::ranges::min(times, {}, drift)));
    const std::string most = fmt::format("{:.3g}%", 100 * drift(std::ranges::max(times, {}, drift)));
    page.emplace_back(Line{
        std::ranges::all_of(times, paired)
            ? "The old and new runs took turns, so the intervals come from the spread between runs."
            : fmt::format("The runs are not paired: they were made at different times. The intervals on time allow for "
                          "a drift of {} in the machine's speed. To see smaller changes, make 3 or more runs of each "
                          "side in turns.",
                          least == most ? least : least + " to " + most)});
  }
  if (!std::ranges::all_of(entries_of(document, Quantity::accuracy), paired))
    page.emplace_back(Line{"Accuracy could not be compared image by image, which widens its intervals."});
}

// Measured beyond its limit, but not surely so.
bool in_doubt(const FigureChange& figure) {
  return figure.limit && !figure.fails() &&
         (figure.of == Quantity::accuracy ? -figure.change : figure.change) > *figure.limit;
}

// "latency: 1 slower, 2 inconclusive"
Line tally_of(const Wording& wording, const std::vector<Entry>& entries) {
  std::map<ChangeVerdict, int, std::greater<>> counts;
  for (const Entry& entry : entries) ++counts[entry.figure->verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, verdict_text(wording, {.verdict = verdict})));
  std::string text = fmt::format("{}: {}", wording.title, join(parts));
  const auto open = std::ranges::count_if(entries, [](const Entry& entry) { return in_doubt(*entry.figure); });
  if (open > 0) text += fmt::format("; {} measured beyond the limit, but within the uncertainty", open);
  return {text, counts.contains(ChangeVerdict::worse) || open > 0 ? Tone::warning : Tone::plain};
}

}  // namespace

Page compare_answer(const Document& document) {
  constexpr std::int64_t kMostReasons = 10;
  constexpr std::size_t kReasonLength = 300;
  const auto failures = std::ranges::count(document.results, Status::failed, &Result::status);
  const std::string all = count_text(std::ssize(document.results), "result");
  const bool limited =
      std::ranges::any_of(document.settings, [](const auto& setting) { return setting.first.starts_with("limit."); });
  Page page;
  if (failures > 0) {
    page.emplace_back(Line{fmt::format("failed: {} of {} regressed", failures, all), Tone::bad});
  } else if (limited) {
    const bool doubt = std::ranges::any_of(
        document.results, [](const Result& result) { return std::ranges::any_of(result.change->figures, in_doubt); });
    page.emplace_back(Line{fmt::format("passed{}: no regression is shown in {}", doubt ? ", with doubts" : "", all),
                           doubt ? Tone::warning : Tone::good});
  } else {
    page.emplace_back(Line{fmt::format("compared {}, with no limit set", all)});
  }
  for (const Result& result : document.results) {
    if (result.status != Status::failed || std::ssize(page) > kMostReasons) continue;
    page.emplace_back(Line{
        fmt::format("regressed: {}: {}", short_subject(result), shortened(result.reason.value_or(""), kReasonLength)),
        Tone::bad});
  }
  for (const Wording& wording : kWordings) {
    if (const auto entries = entries_of(document, wording.quantity); !entries.empty())
      page.emplace_back(tally_of(wording, entries));
  }
  return page;
}

Page compare_page(const Document& document) {
  Page page = compare_answer(document);
  add_capped(page, fate_table(document));
  for (const Wording& wording : kWordings) add_capped(page, figure_table(document, wording));
  add_capped(page, difference_table(document));
  add_method(page, document);
  add_warnings(page, document);
  return page;
}

Table compare_table(const Document& document) {
  Table table{{{"name"}, {"target"}, {"device"}, {"status"}, {"fate"}, {"figure"}, {"verdict"}}};
  for (const char* title : {"old", "new", "change", "low", "high", "drift", "limit", "worse_by_at_least"})
    table.columns.push_back({title, true});
  for (const Result& result : document.results) {
    const std::vector<std::string> start{result.name, result.target, result.device, std::string(name_of(result.status)),
                                         std::string(name_of(result.change->fate))};
    if (result.change->figures.empty()) table.rows.push_back(start);
    for (const FigureChange& figure : result.change->figures) {
      auto& row = table.rows.emplace_back(start);
      row.insert(row.end(), {std::string(name_of(figure.of)), std::string(name_of(figure.verdict)),
                             exact_text(figure.old), exact_text(figure.new_), exact_text(figure.change),
                             figure.interval ? exact_text(figure.interval->low) : "",
                             figure.interval ? exact_text(figure.interval->high) : "", exact_text(figure.drift),
                             exact_text(figure.limit), exact_text(figure.worse_by_at_least)});
    }
  }
  return table;
}

}  // namespace nndyno

#include "nndyno/report/html/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/wording.h"
#include "nndyno/report/html/blocks.h"
#include "nndyno/report/names.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/devices.h"
#include "nndyno/result/document.h"

namespace nndyno {
namespace {

Table circumstances_of(const Document& document) {
  Table table{{{"what"}, {"value"}}};
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) continue;
    const Machine& machine = device.before;
    table.rows.push_back(
        {device.name,
         fmt::format("{}, {}, {}, {} of memory{}", machine.cpu, count_text(machine.cpu_count, "core"), machine.os,
                     bytes_text(machine.memory_bytes), machine.governor ? ", governor " + *machine.governor : "")});
  }
  Settings facts = document.settings;
  for (const Result& result : document.results) {
    if (result.runtime) facts[result.runtime->name + " " + result.runtime->version] = "runtime";
    if (result.model.sha256) facts[result.model_name()] = "SHA-256 " + *result.model.sha256;
  }
  for (const auto& [what, value] : facts) table.rows.push_back({what, value});
  return table;
}

// Evenly spaced ones, and without their samples.
void thin_rounds(std::vector<ProcessRecord>& processes, std::size_t most) {
  std::size_t count = 0;
  for (const ProcessRecord& process : processes) count += process.rounds.size();
  const std::size_t stride = (count + most - 1) / most;
  std::size_t seen = 0;
  for (ProcessRecord& process : processes) {
    for (const RoundRecord& round : std::exchange(process.rounds, {})) {
      if (seen++ % stride == 0) process.rounds.push_back({round.at_ns, round.count, round.median_ns, round.mean_ns});
    }
  }
}

// The document for the script, without the bulk that would make the page slow to open.
std::string chart_data(Document document) {
  constexpr std::size_t kRoundsOnAPage = 10'000;
  use_labels(document);
  for (Result& result : document.results) {
    result.work.reset();
    if (!asked_of(document).times_runs) result.processes.reset();
    if (result.processes)
      thin_rounds(*result.processes, std::max<std::size_t>(20, kRoundsOnAPage / document.results.size()));
  }
  return join(split(to_compact_json(document), '<'), "\\u003c");  // so that no name can end the element
}

bool is_warning(const Block& block) {
  const auto* line = std::get_if<Line>(&block);
  return line != nullptr && line->tone == Tone::warning && line->text.starts_with(kWarningPrefix);
}

}  // namespace

Chapter chapter_of(const Document& document) {
  Chapter chapter{&document, outline_of(document)};
  auto& [answer, summary, details] = chapter.outline;
  answer = completed_answer(document, answer);
  if (device_names(document).size() > 1) {
    add_warnings(chapter.warnings, document);  // away from its heading, each must name its device
  } else {
    chapter.warnings = details;
  }
  std::erase_if(chapter.warnings, std::not_fn(is_warning));
  std::erase_if(details, is_warning);
  return chapter;
}

std::string models_text(std::span<const Document> documents) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Document& document : documents) {
    for (const Result& result : document.results) {
      if (result.model.source.empty()) continue;  // it is of a runtime alone
      if (seen.insert(result.model_name()).second) names.push_back(shortened(result.model_name()));
    }
  }
  if (names.size() > kMostNamed) return some_of(names, kMostNamed - 1) + " models";
  if (names.size() < 2) return join(names);
  return join({names.begin(), names.end() - 1}) + " and " + names.back();
}

std::string title_of(const Document& document) {
  const std::string models = models_text({&document, 1});
  return document.command + (models.empty() ? "" : ": " + models);
}

std::string machines_text(std::span<const Document> documents) {
  std::vector<std::string> machines;
  for (const Document& document : documents) {
    for (const DeviceRecord& device : document.devices) {
      const std::string machine = fmt::format("{} ({})", device.name, device.before.cpu);
      if (!device.fault && std::ranges::count(machines, machine) == 0) machines.push_back(machine);
    }
  }
  return some_of(machines);
}

std::string byline_of(std::span<const Document> documents) {
  std::set<std::string> times;
  std::set<std::string> versions;
  for (const Document& document : documents) {
    times.insert(documents.size() > 1 ? document.started.substr(0, document.started.find('T')) : document.started);
    versions.insert(document.nndyno_version);
  }
  std::vector<std::string> parts{machines_text(documents)};
  if (!times.empty()) parts.push_back(*times.begin() + (times.size() > 1 ? " to " + *times.rbegin() : ""));
  parts.push_back("nndyno " + join({versions.begin(), versions.end()}));
  std::erase(parts, "");
  return join(parts, " · ");
}

std::string warnings_html(const Page& warnings) {
  constexpr std::size_t kMostShown = 3;
  if (warnings.size() <= kMostShown) return blocks_html(warnings);
  return fold_html("<span class=\"warning\">" + count_text(std::ssize(warnings), "warning") + "</span>",
                   blocks_html(warnings));
}

std::string chapter_html(const Chapter& chapter) {
  const auto& [answer, summary, details] = chapter.outline;
  const Document& document = *chapter.document;
  constexpr const char* kCharts = "<div class=\"charts\"></div>\n";
  const bool charts_lead = document.search.has_value();  // quality against time is that answer's reason
  return fmt::format(R"(<div class="answer">
{}</div>
{}<div class="summary">
{}</div>
{}{}{}{}<script type="application/json">{}</script>
)",
                     blocks_html(answer), charts_lead ? kCharts : "", blocks_html(summary),
                     warnings_html(chapter.warnings), charts_lead ? "" : kCharts,
                     fold_html("In detail", blocks_html(details), summary.empty()),
                     fold_html("How it was measured", blocks_html({circumstances_of(document)})), chart_data(document));
}

}  // namespace nndyno

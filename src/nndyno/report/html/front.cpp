#include "nndyno/report/html/front.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/report/html/blocks.h"
#include "nndyno/report/overview/candidates.h"
#include "nndyno/report/views/parts.h"

namespace nndyno {
namespace {

// The first lines of its answer. Of a document that the advice has drawn on, only what went wrong is left to say.
Page findings_of(const Chapter& chapter, bool drawn_on) {
  constexpr std::size_t kMostLines = 2;
  Page findings;
  std::string device;
  for (const Block& block : chapter.outline.answer) {
    const auto* line = std::get_if<Line>(&block);
    if (line == nullptr) continue;
    if (line->tone == Tone::heading) {
      device = line->text + ": ";
    } else if (line->tone == Tone::bad || (!drawn_on && findings.size() < kMostLines)) {
      findings.emplace_back(Line{device + line->text, line->tone});
    }
  }
  return findings;
}

std::string findings_html(std::span<const Chapter> chapters, const Advice& advice) {
  const auto machines = [](const Chapter& chapter) { return machines_text({chapter.document, 1}); };
  const bool several = std::ranges::any_of(chapters, [&](const Chapter& each) {
    return !machines(each).empty() && machines(each) != machines(chapters.front());
  });
  std::multimap<bool, std::string, std::greater<>> items;  // failures first
  for (std::size_t number = 0; const Chapter& chapter : chapters) {
    const Page findings = findings_of(chapter, std::ranges::count(advice.sources, chapter.document) > 0);
    const bool failed =
        std::ranges::any_of(findings, [](const Block& each) { return std::get<Line>(each).tone == Tone::bad; });
    ++number;
    if (findings.empty()) continue;
    items.emplace(failed, fmt::format("<dt><a href=\"#result-{0}\">{0}. {1}</a></dt><dd>{2}{3}</dd>\n", number,
                                      html_text(chapter.document->command), blocks_html(findings),
                                      several ? "<p class=\"note\">" + html_text(machines(chapter)) + "</p>" : ""));
  }
  std::string html;
  for (const auto& [failed, item] : items) html += item;
  return html.empty() ? "" : "<dl>\n" + html + "</dl>\n";
}

// Each once, with the documents that have it.
Page merged_warnings(std::span<const Chapter> chapters) {
  std::vector<std::string> texts;
  std::map<std::string, std::vector<std::string>> owners;
  for (std::size_t i = 0; i < chapters.size(); ++i) {
    for (const Block& block : chapters[i].warnings) {
      const std::string& text = std::get<Line>(block).text;
      if (!owners.contains(text)) texts.push_back(text);
      owners[text].push_back(fmt::format("{}. {}", i + 1, chapters[i].document->command));
    }
  }
  Page page;
  for (const std::string& text : texts)
    page.emplace_back(Line{fmt::format("{} ({})", text, some_of(owners[text])), Tone::warning});
  return page;
}

}  // namespace

std::string front_html(std::span<const Document> documents, std::span<const Chapter> chapters) {
  const std::vector<Contender> contenders = contenders_in(documents);
  const auto tuned = std::ranges::find(documents, "tune", &Document::command);
  // tune holds its candidates to the user's own limits, so its choice is the advice.
  const Advice advice = tuned == documents.end() ? advice_on(contenders) : Advice();
  const Page table = tuned != documents.end() && contenders.empty()
                         ? chapters[tuned - documents.begin()].outline.summary
                         : candidates_page(documents, contenders);
  return fmt::format("<div class=\"answer\">\n{}{}</div>\n<div class=\"summary\">\n{}</div>\n{}",
                     blocks_html(advice.lines), findings_html(chapters, advice), blocks_html(table, RowOrder::as_given),
                     warnings_html(merged_warnings(chapters)));
}

}  // namespace nndyno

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

bool names_a_model(const Page& findings, const Document& document) {
  return std::ranges::any_of(findings, [&](const Block& block) {
    return std::ranges::any_of(document.results, [&](const Result& result) {
      return std::get<Line>(block).text.find(result.model_name()) != std::string::npos;
    });
  });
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
    std::vector<std::string> notes;
    if (!names_a_model(findings, *chapter.document)) notes.push_back(models_text({chapter.document, 1}));
    if (several) notes.push_back(machines(chapter));
    items.emplace(
        failed,
        fmt::format("<dt><a href=\"#result-{0}\">{0}. {1}</a></dt><dd>{2}<p class=\"note\">{3}</p></dd>\n", number,
                    html_text(chapter.document->command), blocks_html(findings), html_text(join(notes, " · "))));
  }
  std::string html;
  for (const auto& [failed, item] : items) html += item;
  return html.empty() ? "" : "<dl>\n" + html + "</dl>\n";
}

// Each once, with the documents that have it. A warning about a whole run is the same one whatever its figures.
Page merged_warnings(std::span<const Chapter> chapters) {
  struct Merged {
    std::string text;
    std::size_t first;
    std::vector<std::string> others;
  };
  const auto label = [&](std::size_t i) { return fmt::format("{}. {}", i + 1, chapters[i].document->command); };
  std::vector<Merged> merged;
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < chapters.size(); ++i) {
    const std::vector<Warning>& own = chapters[i].document->warnings;
    for (const Block& block : chapters[i].warnings) {
      const std::string& text = std::get<Line>(block).text;
      const auto whole = std::ranges::find(own, text.substr(kWarningPrefix.size()), &Warning::message);
      const bool by_kind = whole != own.end() && std::ranges::count(own, whole->code, &Warning::code) == 1;
      const auto [place, fresh] = places.try_emplace(by_kind ? whole->code : text, merged.size());
      if (fresh) {
        merged.push_back({text, i});
      } else {
        merged[place->second].others.push_back(label(i));
      }
    }
  }
  Page page;
  for (const auto& [text, first, others] : merged) {
    page.emplace_back(
        Line{fmt::format("{} ({}{})", text, label(first), others.empty() ? "" : "; likewise " + some_of(others)),
             Tone::warning});
  }
  return page;
}

}  // namespace

std::string front_html(std::span<const Document> documents, std::span<const Chapter> chapters) {
  const std::vector<Contender> contenders = contenders_in(documents);
  const auto tuned = std::ranges::find_if(documents, [](const Document& any) { return any.search.has_value(); });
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

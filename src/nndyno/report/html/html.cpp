#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/report/html/assets.h"
#include "nndyno/report/html/blocks.h"
#include "nndyno/report/html/front.h"
#include "nndyno/report/html/titled.h"
#include "nndyno/report/names.h"
#include "nndyno/report/report.h"
#include "nndyno/result/figures.h"
#include "nndyno/result/json.h"
#include "nndyno/result/user_data.h"

namespace nndyno {
namespace {

// The policy keeps the page from fetching anything, whatever a result holds.
constexpr std::string_view kSkeleton = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
{body}<noscript><p>The charts need JavaScript.</p></noscript>
</main>
<script>
"use strict";
{figures}{script}</script>
</body>
</html>
)";

// The script's part of the table of figures.
std::string tracked_figures_script() {
  std::string script = "const TRACKED_FIGURES = [";
  for (const Figure* figure : tracked_figures()) {
    script += fmt::format("{{key: {:?}, title: {:?}, unit: {:?}, better: {:?}}}, ", figure->key,
                          figure->tracking->title, name_of(figure->unit), name_of(figure->better));
  }
  return script + "];\n";
}

std::string sections_html(std::span<const Chapter> chapters) {
  if (chapters.size() == 1) return "<section id=\"result-1\">\n" + chapter_html(chapters.front()) + "</section>\n";
  std::string html = "<h2>Each run in full</h2>\n";
  for (std::size_t number = 1; const Chapter& chapter : chapters) {
    const std::string heading =
        fmt::format("<b>{}. {}</b> <span class=\"note\">{}</span>", number, html_text(title_of(*chapter.document)),
                    html_text(byline_of({chapter.document, 1})));
    html += fmt::format("<section id=\"result-{}\" class=\"folded\">{}</section>\n", number++,
                        fold_html(heading, chapter_html(chapter)));
  }
  return html;
}

std::string default_title(std::span<const Document> documents) {
  const std::string title = documents.size() == 1 ? title_of(documents.front()) : models_text(documents);
  return title.empty() ? "Results" : title;
}

std::string user_data_html(std::span<const Document> documents) {
  std::vector<std::string> kinds;
  for (const Document& document : documents) {
    for (std::string& kind : user_data_in(document)) {
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(std::move(kind));
    }
  }
  if (kinds.empty()) return "";
  return fmt::format("<p class=\"note\">This page holds {}. To leave that out, write it with --private.</p>",
                     join(kinds, " and "));
}

}  // namespace

std::string to_titled_html(std::span<const Document> stored, const std::string& title) {
  const auto renamed =
      std::ranges::any_of(stored, needs_names) ? mapped(stored, with_model_names) : std::vector<Document>();
  const std::span<const Document> documents = renamed.empty() ? stored : renamed;
  const std::vector<Chapter> chapters = mapped(documents, chapter_of);
  const std::string heading = html_text(title.empty() ? default_title(documents) : title);
  const std::string body = fmt::format(
      "<header><h1>{}</h1><p class=\"note\">{}</p>{}</header>\n{}{}", heading, html_text(byline_of(documents)),
      user_data_html(documents), documents.size() == 1 ? "" : front_html(documents, chapters), sections_html(chapters));
  return valid_utf8(fmt::format(kSkeleton, fmt::arg("title", heading + " · nndyno"), fmt::arg("style", html_style()),
                                fmt::arg("body", body), fmt::arg("figures", tracked_figures_script()),
                                fmt::arg("script", html_script())));
}

std::string to_html(std::span<const Document> documents) { return to_titled_html(documents, ""); }

}  // namespace nndyno

// One document's part of the page.
#pragma once

#include <span>

#include "nndyno/report/outline.h"

namespace nndyno {

// Its answer is never empty, and the warnings are taken out of its details.
struct Chapter {
  const Document* document = nullptr;
  Outline outline;
  Page warnings;
};

Chapter chapter_of(const Document& document);

// "net and net_int8", or "a, b and 10 more models"
std::string models_text(std::span<const Document> documents);

// "bench: net"
std::string title_of(const Document& document);

// "local (AMD EPYC 7763)"
std::string machines_text(std::span<const Document> documents);

// Where, when and by which version.
std::string byline_of(std::span<const Document> documents);

// A few are shown, and more are folded.
std::string warnings_html(const Page& warnings);

// The answer, its table and the charts, and then the folded details and the data for the script.
std::string chapter_html(const Chapter& chapter);

}  // namespace nndyno

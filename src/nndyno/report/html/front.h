#pragma once

#include "nndyno/report/html/section.h"

namespace nndyno {

// The first screen of a page of several documents: what they found, one table of the candidates, and their warnings.
std::string front_html(std::span<const Document> documents, std::span<const Chapter> chapters);

}  // namespace nndyno

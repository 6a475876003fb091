#pragma once

#include <span>

#include "nndyno/result/document.h"

namespace nndyno {

// One page that needs nothing else. Its words and tables are plain HTML, and its own script draws the charts.
std::string to_html(std::span<const Document> documents);

}  // namespace nndyno

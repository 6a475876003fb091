#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

// As to_html, which makes a title from the models' names, as this does for an empty one.
std::string to_titled_html(std::span<const Document> documents, const std::string& title);

}  // namespace nndyno

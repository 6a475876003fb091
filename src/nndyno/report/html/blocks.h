// Lines and tables as HTML. All their text stays text.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

std::string html_text(std::string_view text);
const char* class_of(Tone tone);

enum class RowOrder { failures_first, as_given };

std::string blocks_html(const Page& page, RowOrder order = RowOrder::failures_first);

// Nothing if `inner` is empty. Both are HTML already.
std::string fold_html(const std::string& summary, const std::string& inner, bool open = false);

}  // namespace nndyno

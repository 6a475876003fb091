// What the short pages of all commands share.
#pragma once

#include "nndyno/report/outline.h"

namespace nndyno {

// The model, the target, the samples and the machine, less what the table says. Absent if nothing ran, or for a search.
std::optional<Line> run_line(const Document& document);

// Takes the places in a runtime's source out of each reason, and the middle out of a long one.
void shorten_reasons(Document& document);

// Takes from the details what the answer has said, such as the warning behind a "cannot tell".
void drop_repeats(Outline& brief);

}  // namespace nndyno

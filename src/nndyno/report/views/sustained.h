// What bench shows of --sustain.
#pragma once

#include "nndyno/report/views/parts.h"

namespace nndyno {

bool any_sustained(const Document& document);

// A sentence on each of the few results that end fastest.
void add_courses(Page& page, const Document& document);

Table sustained_table(const Document& document, const TimeUnit& unit);

}  // namespace nndyno

// A document's page in the order in which it is read. --details prints all of it, and the HTML folds the details.
#pragma once

#include "nndyno/report/report.h"

namespace nndyno {

struct Outline {
  Page answer;   // what was found, in a few lines
  Page summary;  // the table behind it, if there is one
  Page details;  // all else, less what the answer has said
};

Outline outline_of(const Document& document);

// An outline's answer, for where it stands alone: never empty, and with a word if the measurement was cut short.
Page completed_answer(const Document& document, Page answer);

}  // namespace nndyno

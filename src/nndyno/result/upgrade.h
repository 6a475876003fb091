#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Adds what an earlier release left unsaid, so that a document that was read means the same as a new one.
void upgrade(Document& document);

}  // namespace nndyno

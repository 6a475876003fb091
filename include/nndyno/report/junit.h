#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// A suite for each target, with a case for each result. A failed check is a failure, and a fault is an error.
std::string to_junit(const Document& document);

}  // namespace nndyno

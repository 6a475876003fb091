#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Whether a result that is not ok shows a fault of the model or the runtime. One that was killed, cut short or given
// bad input shows none, and nor does one that hung after it had run well.
bool failed_by_itself(const Result& result);

// For a test of a suite: it ran, but had neither golden outputs nor an evaluator.
bool ran_unchecked(const Result& result);

}  // namespace nndyno

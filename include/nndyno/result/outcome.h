// Whether a document passed, as the program's exit status tells it.
#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// 0: all is well. 1: a check failed. 2: bad input. 3: a runtime or a device failed. 130: interrupted.
int exit_status(ErrorKind kind);
int exit_status(const Result& result);
int exit_status(const Document& document);

// Whether a result that is not ok shows a fault of the model or the runtime. One that was killed, cut short or given bad
// input shows none, and nor does one that hung after it had run well.
bool failed_by_itself(const Result& result);

// For a test of a suite: it ran, but had neither golden outputs nor an evaluator.
bool ran_unchecked(const Result& result);

// Whether all that was asked for was checked, and held.
inline bool passed(const Document& document) { return exit_status(document) == 0; }

}  // namespace nndyno

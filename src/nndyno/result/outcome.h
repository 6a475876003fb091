#pragma once

#include "nndyno/result/document.h"

namespace nndyno {

// Each kind of error but bad_input has a status of its own name.
inline Status status_of(ErrorKind kind) { return enum_named<Status>(name_of(kind)).value_or(Status::failed); }

// Whether a result that is not ok shows a fault of the model or the runtime. One that was killed, cut short or given
// bad input shows none, and nor does one that hung after it had run well.
bool failed_by_itself(const Result& result);

// With its scenario, if it has one.
std::string full_name(const Result& result);

// The status and the reason, as in "unsupported: ...". The reason for a signal or a hang names its status already.
std::string failure_text(const Result& result);

// The first limit that could not be judged. Null if there is none, or another is broken.
const LimitCheck* unjudged_limit(const Result& result);

// For a test of a suite: it ran, but had neither golden outputs nor an evaluator.
bool ran_unchecked(const Result& result);

}  // namespace nndyno

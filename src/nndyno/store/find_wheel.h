#pragma once

#include "nndyno/store/download.h"
#include "nndyno/store/runtimes.h"
#include "nndyno/store/wheel_index.h"

namespace nndyno {

struct FoundWheel {
  Wheel wheel;
  Download request;
};

// The newest that fits the spec's version, in the first of pip's find-links and indexes that has one.
FoundWheel find_wheel(const RuntimeSpec& spec, const std::string& package, const Path& scratch, Duration timeout,
                      const Observer& observer);

}  // namespace nndyno
